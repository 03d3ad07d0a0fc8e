"""The classes of a project, which may change at any time.

An answer holds the ids of its classes, and a class that is merged or removed stays in the list. So
no change rewrites an answer, and each can be taken back.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from handful.core.classes import MAX_CLASSES, check_names
from handful.core.errors import HandfulError
from handful.prompt.template import label_words
from handful.tables import label_sets
from handful.tables.cells import well_formed

MAX_NAME, MAX_DESCRIPTION = 200, 2000  # characters


@dataclass(frozen=True)
class Class:
    id: int
    name: str
    description: str = ""
    other: bool = False  # it is for rows that fit no other class
    removed: bool = False
    merged_into: int | None = None  # where its labels went, if it is removed


@dataclass(frozen=True)
class Scheme:
    """Each method that changes it returns a new one, or refuses."""

    entries: tuple[Class, ...] = ()
    several: bool = False  # whether a row may have any number of labels
    ordered: bool = False

    def __post_init__(self) -> None:
        names = [c.name for c in self.classes]
        if len(names) > MAX_CLASSES:
            raise HandfulError(f"There can be at most {MAX_CLASSES:,} classes.")
        check_names(names)
        label_words(names, None)  # refuses two that the model would read alike
        if sum(c.other for c in self.classes) > (0 if self.several else 1):
            raise HandfulError(
                "Only one class can be for rows that fit no other. With several labels a row "
                "there is no such class, as the row gets no label."
            )
        if self.several:
            label_sets.format(names)  # refuses a name that a cell could not hold

    @cached_property
    def classes(self) -> list[Class]:
        """Those in use, with "none of these" last."""
        return sorted((c for c in self.entries if not c.removed), key=lambda c: c.other)

    @property
    def descriptions(self) -> dict[str, str]:
        return {c.name: c.description for c in self.classes}

    @property
    def arguments(self) -> dict[str, Any]:
        """For `new_classifier`."""
        return {
            "classes": self.descriptions,
            "other": next((c.name for c in self.classes if c.other), None),
            "ordered": self.ordered and not self.several,
            "multi_label": self.several,
        }

    def __getitem__(self, name: str) -> Class:
        for found in self.classes:
            if found.name == name:
                return found
        raise HandfulError(f"There is no class {name[:80]!r}. It may have been renamed or removed.")

    def ids(self, names: Iterable[str]) -> list[int]:
        ids = sorted({self[name].id for name in names})
        if len(ids) != 1 and not self.several:
            raise HandfulError("Give the row one label, or allow several labels a row.")
        return ids

    def names(self, ids: list[int]) -> list[str] | None:
        """What an answer means now, or None if the row needs a new one."""
        found = {self._successors[i] for i in ids}
        names = [c.name for c in self.classes if c.id in found]
        still_holds = bool(names or not ids) if self.several else len(names) == 1
        return names if still_holds else None

    def added(self, name: str, description: str = "", other: bool = False) -> Self:
        new = Class(len(self.entries), *_tidied(name, description), other)
        if old := self._removed(new.name):  # it gets its labels back
            return self._with(replace(new, id=old.id, description=description or old.description))
        return replace(self, entries=(*self.entries, new))

    def changed(self, name: str, new_name: str, description: str) -> Self:
        new_name, description = _tidied(new_name, description)
        return self._with(replace(self[name], name=new_name, description=description))

    def merged(self, name: str, into: str) -> Self:
        if name == into:
            raise HandfulError("Choose another class to merge it into.")
        return self._with(replace(self[name], removed=True, merged_into=self[into].id))

    def without(self, name: str) -> Self:
        return self._with(replace(self[name], removed=True))

    def restored(self, name: str) -> Self:
        if not (old := self._removed(name)):
            raise HandfulError(f"No class {name[:80]!r} has been removed or merged.")
        return self._with(replace(old, removed=False, merged_into=None))

    def moved_up(self, name: str) -> Self:
        entries, moved = list(self.entries), self[name]
        before = self.classes[max(0, self.classes.index(moved) - 1)]
        entries.insert(entries.index(before), entries.pop(entries.index(moved)))
        return replace(self, entries=tuple(entries))

    def with_several(self, several: bool) -> Self:
        other = self.arguments["other"]
        return replace(self.without(other) if several and other else self, several=several)

    @cached_property
    def _successors(self) -> dict[int, int]:
        """For each class, the one that has its labels now."""
        merged = {c.id: c.merged_into for c in self.entries if c.merged_into is not None}

        def last(class_id: int) -> int:
            while class_id in merged:
                class_id = merged[class_id]
            return class_id

        return {c.id: last(c.id) for c in self.entries}

    def _removed(self, name: str) -> Class | None:
        return next((c for c in reversed(self.entries) if c.removed and c.name == name), None)

    def _with(self, new: Class) -> Self:
        return replace(self, entries=tuple(new if c.id == new.id else c for c in self.entries))


def _tidied(name: str, description: str) -> tuple[str, str]:
    name, description = (" ".join(well_formed(text).split()) for text in (name, description))
    if len(name) > MAX_NAME or len(description) > MAX_DESCRIPTION:
        raise HandfulError(
            f"A class's name can have {MAX_NAME} characters, and its description "
            f"{MAX_DESCRIPTION:,}. Shorten it."
        )
    return name, description
