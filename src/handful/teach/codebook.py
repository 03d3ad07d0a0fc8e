"""The classes of a project, which may change at any time.

An answer holds the ids of its classes, and a class that is merged, split or removed stays in the
list. So no change rewrites an answer, and each can be taken back.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

from handful.core.classes import MAX_CLASSES, check_names
from handful.core.errors import HandfulError
from handful.core.levels import join_name, split_name
from handful.core.non_answers import says_nothing
from handful.core.rows import folded
from handful.prompt.template import label_words
from handful.tables import label_sets
from handful.tables.cells import well_formed

MAX_NAME, MAX_DESCRIPTION = 200, 2000  # characters

# Why an answer does not hold now: the id of a removed class, or the number of labels that it has.
Obstacle = int | Literal["several", "none"]


@dataclass(frozen=True)
class Class:
    id: int
    name: str
    description: str = ""
    other: bool = False  # it is for rows that fit no other class
    removed: bool = False
    merged_into: int | None = None  # where its labels went, if it is removed
    split_into: tuple[int, ...] = ()  # its parts, if it is removed. Its labels go to none of them.


@dataclass(frozen=True)
class Codebook:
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
        if sum(c.other for c in self.classes) > 1:
            raise HandfulError("Only one class can be for rows that fit no other.")
        if self.several:
            label_sets.format(names)  # refuses a name that a cell could not hold

    @cached_property
    def classes(self) -> list[Class]:
        """Those in use, with "none of these" last. With several labels, that is no label."""
        used = (c for c in self.entries if not (c.removed or (c.other and self.several)))
        return sorted(used, key=lambda c: c.other)

    @cached_property
    def other(self) -> str | None:
        return next((c.name for c in self.classes if c.other), None)

    @cached_property
    def like_blanks(self) -> list[str]:
        """Names such as "none", folded. A row that is just a class's name says something."""
        return sorted(folded(c.name) for c in self.classes if says_nothing({"": c.name}))

    @property
    def descriptions(self) -> dict[str, str]:
        return {c.name: c.description for c in self.classes}

    @property
    def arguments(self) -> dict[str, Any]:
        """For `new_classifier`."""
        return {
            "classes": self.descriptions,
            "other": self.other,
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

    def name_of(self, class_id: int) -> str:
        for found in self.classes:
            if found.id == class_id:
                return found.name
        raise HandfulError("That class has been merged or removed meanwhile. Choose another.")

    def names(self, ids: Iterable[int]) -> list[str] | None:
        """What an answer means now, or None if it is set aside."""
        meaning = self._meaning(ids)
        return meaning if isinstance(meaning, list) else None

    def obstacle(self, ids: Iterable[int]) -> Obstacle | None:
        """Why an answer is set aside, if it is."""
        meaning = self._meaning(ids)
        return None if isinstance(meaning, list) else meaning

    def split_in(self, ids: Iterable[int]) -> list[Class]:
        """Those of an answer's classes that have since been split."""
        return [c for c in dict.fromkeys(self._successors[i] for i in ids) if c.split_into]

    def within(self, ids: Iterable[int]) -> set[str]:
        """The classes that an answer could mean now, with the parts of those that were split."""
        given = {self._successors[i] for i in ids}
        parts = (self.within(c.split_into) for c in given)
        return {c.name for c in given if not c.removed}.union(*parts)

    def added(self, name: str, description: str = "", other: bool = False) -> Self:
        if other and self.several:
            raise HandfulError("With several labels a row, one that fits no class gets no label.")
        new = Class(len(self.entries), *_tidied(name, description), other)
        if alike := self.alike(new.name):
            raise HandfulError(f"There is a class {alike.name!r} already.")
        if (old := self._removed(new.name)) and not old.split_into:  # it gets its labels back
            return self._with(replace(new, id=old.id, description=description or old.description))
        return replace(self, entries=(*self.entries, new))

    def with_list(self, classes: Iterable[tuple[str, str]]) -> Self:
        """Add names with their descriptions. A name that is there already is not added again."""
        book = self
        for name, description in classes:
            if not (old := book.alike(name)):
                book = book.added(name, description)
            elif description and description != old.description:
                both = "; ".join(filter(None, [old.description, description]))
                book = book.changed(old.name, old.name, both)
        return book

    def changed(self, name: str, new_name: str, description: str) -> Self:
        new_name, description = _tidied(new_name, description)
        if (alike := self.alike(new_name)) and alike != self[name]:
            raise HandfulError(f"There is a class {alike.name!r} already. To join them, use Merge.")
        return self._with(replace(self[name], name=new_name, description=description))

    def merged(self, name: str, into: str) -> Self:
        if name == into:
            raise HandfulError("Choose another class to merge it into.")
        return self._with(replace(self[name], removed=True, merged_into=self[into].id))

    def split(self, name: str, parts: Iterable[tuple[str, str]], nest: bool = False) -> Self:
        """Put new classes, each with its description, in its place. Its labels are set aside.

        With `nest`, a part that names no parent goes under the class, or under the class's parent.
        """
        old, first, parent = self[name], len(self.entries), split_name(name)[0]
        if nest:
            parts = [(n if split_name(n)[1] else join_name(parent, n), about) for n, about in parts]
        new = [Class(first + i, *_tidied(*part)) for i, part in enumerate(parts)]
        if old.other:
            raise HandfulError(f"{name!r} has no parts. Add classes beside it.")
        if len(new) < 2:
            raise HandfulError("Name at least two parts.")
        if alike := next(filter(None, (self.without(name).alike(c.name) for c in new)), None):
            raise HandfulError(f"There is a class {alike.name!r} already. Rename that part.")
        entries, at = list(self.entries), self.entries.index(old)
        entries[at : at + 1] = replace(old, removed=True, split_into=tuple(c.id for c in new)), *new
        return replace(self, entries=tuple(entries))

    def nested(self, name: str, parent: str) -> Self:
        """Under this parent, in place of any that it has. With "", under none."""
        if split_name(join_name(parent, "child"))[1] not in ("child", None):
            raise HandfulError("Classes have at most two levels. Give the parent a plain name.")
        old_parent, child = split_name(name)
        new_name = join_name(parent.strip(), child or old_parent)
        return self.changed(name, new_name, self[name].description)

    def without(self, name: str) -> Self:
        return self._with(replace(self[name], removed=True))

    def restored(self, name: str) -> Self:
        """The parts of a class that was split are merged into it."""
        if not (old := self._removed(name)):
            raise HandfulError(f"No class {name[:80]!r} has been removed or merged.")
        book = self
        for part in (c for c in self.classes if c.id in old.split_into):
            book = book._with(replace(part, removed=True, merged_into=old.id))
        if alike := book.alike(name):
            raise HandfulError(f"Another class is called {alike.name!r} now. Rename that first.")
        return book._with(replace(old, removed=False, merged_into=None, split_into=()))

    def moved_up(self, name: str) -> Self:
        entries, moved = list(self.entries), self[name]
        before = self.classes[max(0, self.classes.index(moved) - 1)]
        entries.insert(entries.index(before), entries.pop(entries.index(moved)))
        return replace(self, entries=tuple(entries))

    def with_several(self, several: bool) -> Self:
        return replace(self, several=several)

    def alike(self, name: str) -> Class | None:
        """The class whose name differs from this at most in case and spacing."""
        return next((c for c in self.classes if folded(c.name) == folded(name)), None)

    @cached_property
    def _successors(self) -> dict[int, Class]:
        """For each class, the one that has its labels now."""
        by_id = {c.id: c for c in self.entries}

        def last(found: Class) -> Class:
            while found.merged_into is not None:
                found = by_id[found.merged_into]
            return found

        return {c.id: last(c) for c in self.entries}

    def _meaning(self, ids: Iterable[int]) -> list[str] | Obstacle:
        given = {self._successors[i] for i in ids}
        if split := [c.id for c in given if c.split_into]:
            return min(split)
        given = {c for c in given if not c.other} if self.several or len(given) > 1 else given
        names = [c.name for c in sorted(given, key=self.entries.index) if not c.removed]
        if given and not names:
            return min(c.id for c in given)
        if self.several or len(names) == 1:
            return names
        return "several" if names else [self.other] if self.other else "none"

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
