"""Prints the sections of the Markdown files under pages/ that best match a query."""

import json
import re
import sys
from pathlib import Path

PAGES = Path("pages")


def words(text):
    return set(re.findall(r"\w+", text.casefold()))


def sections():
    for page in sorted(PAGES.rglob("*.md")):
        text = page.read_text(encoding="utf-8-sig", errors="replace")
        for section in re.split(r"^(?=##+ )", text, flags=re.MULTILINE):
            yield page.relative_to(PAGES), section.strip()


def main():
    arguments = json.load(sys.stdin)
    wanted = words(arguments["query"])
    if not wanted or arguments["limit"] < 1:
        sys.exit("Give a query with at least one word, and a limit of at least 1.")
    scored = [(len(wanted & words(text)), page, text) for page, text in sections()]
    scored.sort(key=lambda match: match[0], reverse=True)
    best = [f"[{page}]\n{text}" for score, page, text in scored if score]
    print(
        "\n\n".join(best[: arguments["limit"]]) or "The handbook has nothing on that."
    )


if __name__ == "__main__":
    main()
