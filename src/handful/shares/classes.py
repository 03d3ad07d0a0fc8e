"""An output's classes, and whether its rows may have several."""

from collections.abc import Iterable, Sequence

from handful.core.classes import MAX_CLASSES
from handful.core.errors import HandfulError, listing
from handful.tables import label_sets
from handful.tables.cells import as_text
from handful.tables.spellings import by_spelling, label_key


class Classes:
    """Finds a label as `--examples` does: in any case and spacing, and with `1.0` for `1`."""

    def __init__(self, names: Iterable[str], multi_label: bool) -> None:
        self.names = list(names)
        self.multi_label = multi_label
        self._positions = {label_key(name): i for i, name in enumerate(self.names)}
        self._positions |= {name: i for i, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def add(self, names: Iterable[str]) -> None:
        for name in names:
            if self.find(name) is None:
                self._positions[label_key(name)] = len(self)
                self.names.append(name)
        if len(self) > MAX_CLASSES:
            raise HandfulError(f"There are more classes than the limit of {MAX_CLASSES:,}.")
        if self.multi_label:
            label_sets.format(self.names)  # refuses a name that holds the separator

    def find(self, name: str) -> int | None:
        return self._positions.get(name, self._positions.get(label_key(name)))

    def _find_typed(self, name: str) -> int | None:
        """A person may leave out the parent, where only one has that child."""
        if (found := self.find(name)) is None:
            whole = by_spelling(self.names).get(label_key(name))
            return None if whole is None else self.find(str(whole))
        return found

    def split(self, cell: str) -> list[str] | None:
        """The labels in a cell, or None if nobody labelled it."""
        if not self.multi_label:
            return [cell] if cell else None
        labels = label_sets.parse(cell)
        return None if labels is None else list(map(as_text, labels))

    def read(self, cell: str) -> list[int] | None:
        """The positions of the labels in a cell."""
        if (names := self.split(cell)) is None:
            return None
        found = {name: self._find_typed(name) for name in names}
        if unknown := [name for name in names if found[name] is None]:
            raise HandfulError(
                f"the label {unknown[0][:80]!r} is not one of the output's classes "
                f"({listing([repr(name) for name in self.names])}). Correct it. If it is a class "
                "that the model gave to no row, name it with --class."
            )
        return [position for position in found.values() if position is not None]


def has_several(cells: Sequence[str], classes: Sequence[str], sum_to_one: bool) -> bool | None:
    """Whether an output is multi-label, or None if that is not certain.

    Args:
        cells: Its distinct predicted labels, as text.
        classes: Those that have a column of probabilities, as all do in a multi-label output.
        sum_to_one: Whether each row's probabilities do.
    """
    single, several = Classes(classes, False), Classes(classes, True)
    strange = [cell for cell in cells if cell and single.find(cell) is None]
    if not strange:
        return bool(classes) and not sum_to_one
    try:
        if all(several.split(cell) == [cell] for cell in strange):
            return False
        for cell in strange:
            several.read(cell)
    except HandfulError:
        return None
    return True if classes else None
