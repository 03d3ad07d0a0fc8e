"""Users' text, made safe to show in a terminal."""

import re

# Control characters other than the line feed, and those that reverse the direction of a line.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Escape the characters that a terminal would take for commands."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
