"""Classes that are named as another's negation, as in `urgent` and `not urgent`."""

import re
from collections.abc import Sequence

from handful.core.rows import folded

_NEGATED = re.compile(
    r"(?:(?:not|non|no|nicht|keine?|pas|não|niet|не)[\s-]+|non(?=\w{4})|非|不是?)(?P<rest>.+)"
)
_FILLERS = {"a", "an", "about", "is"}


def negations(names: Sequence[str]) -> dict[int, int]:
    """From the position of each such class to that of the class which it negates.

    Of only two classes, one may say a little more than the other: `hate speech` and `not hate`.
    """
    found = {}
    matches = [_NEGATED.fullmatch(folded(name).removeprefix("is ")) for name in names]
    plain = {i: _words(name) for i, name in enumerate(names) if not matches[i]}
    for negated, match in enumerate(matches):
        rest = _words(match["rest"]) if match else set()
        for i, words in plain.items() if rest else ():
            if words == rest or (len(names) == 2 and words and (words < rest or rest < words)):
                found[negated] = i
    return found


def _words(name: str) -> set[str]:
    return {word.removesuffix("s") for word in set(re.findall(r"\w+", folded(name))) - _FILLERS}
