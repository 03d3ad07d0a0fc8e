"""Files that have a column for each level of the classes, such as `category` and `subcategory`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, permutations

from handful.core.levels import join_name, split_name
from handful.core.rows import folded
from handful.tables.names import LABEL_NAMES, plain, words

LEVEL_HEADINGS = frozenset({
    "parent", "child", "level1", "level2", "subclass", "subcode", "subgroup", "sublabel",
    "subtheme", "subtopic",
})  # fmt: skip
_ABOVE, _BELOW = {"parent", "main"}, {"child", "sub"}


def level_headings(headings: Iterable[str]) -> tuple[str, str] | None:
    """The two that name a parent's column and its child's, if any do."""
    pairs = list(permutations(headings, 2))
    found = (pair for test in (_are_a_pair, _is_parent_of_name) for pair in pairs if test(*pair))
    return next(found, None)


def nested_name(parent: str, child: str) -> str:
    """A child's cell may hold the whole name already, or only repeat its parent's."""
    return child if folded(split_name(child)[0]) == folded(parent) else join_name(parent, child)


def nested_names(parents: Sequence[str], children: Sequence[str], fill: bool) -> list[str | None]:
    """Each row's class, or None for a row that only heads the children in other rows.

    With `fill`, a parent that is written once also stands for the empty cells below it.
    """
    written = list(filter(None, parents))
    if fill and parents[0] and len(set(written)) == len(written):
        filled: Iterator[str] = accumulate(parents, lambda above, parent: parent or above)
        parents = list(filled)
    with_children = {folded(p) for p, child in zip(parents, children, strict=True) if child}
    return [
        nested_name(parent, child)
        if (parent and child) or folded(parent or child) not in with_children
        else None
        for parent, child in zip(parents, children, strict=True)
    ]


def _are_a_pair(upper: str, lower: str) -> bool:
    above, below = plain(upper), plain(lower)
    bare = "".join(word for word in words(upper) if word not in _ABOVE)
    is_numbered = "level1" in above and above.replace("level1", "level2") == below
    return is_numbered or (bool(above) and below in {word + bare for word in _BELOW})


def _is_parent_of_name(upper: str, lower: str) -> bool:
    names = LABEL_NAMES | {"name", "theme", "subcategory"} | (LEVEL_HEADINGS - {"parent"})
    is_parent = "parent" in words(upper) and set(words(upper)) <= names | {"parent"}
    return is_parent and bool(words(lower)) and set(words(lower)) <= names
