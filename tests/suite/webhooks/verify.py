"""Usage: verify.py SECRET REQUEST_AS_JSON. Prints the body if its signature holds."""

import json
import sys

from standardwebhooks import Webhook

secret, request = sys.argv[1], json.loads(sys.argv[2])
print(json.dumps(Webhook(secret).verify(request["body"], request["headers"])))
