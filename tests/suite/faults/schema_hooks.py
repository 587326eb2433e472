"""Lets schemathesis send imports, and keeps it from spending its time in long polls."""

from contextlib import suppress

import schemathesis

LONGEST_WAIT = 300

schemathesis.serializer.alias("application/x-ndjson", "text/plain")


@schemathesis.hook
def before_call(_context, case, _kwargs):
    """Turns a wait that the server would take into none. Other values stay, to be refused."""
    for part in (case.query, case.body):
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            wait = part["waitSeconds"]
            if 0 < float(wait[0] if isinstance(wait, list) and wait else wait) <= LONGEST_WAIT:
                part["waitSeconds"] = 0
