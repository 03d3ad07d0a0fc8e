"""The user's file: how it is read, which column holds the text, and whether it has been edited."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from handful.core.errors import HandfulError
from handful.jobs.sources import Columns, read_table
from handful.tables import Layout, Table, find_fields
from handful.tables.columns import find_column
from handful.tables.formats import READ_ONLY, input_format
from handful.tables.reading import open_file
from handful.teach.project import Project
from handful.teach.seeding import Seeds

CHOICES = ("sheet", "header_row", "delimiter", "encoding")  # of a layout, that the page offers


class InputFile:
    """A fault in the file becomes `problem`, so that the labels can still be reached."""

    def __init__(
        self, path: Path, project: Project, columns: Columns, layout: Layout, seeds: Seeds
    ) -> None:
        self.path, self.fields = path, columns.fields
        self._project, self._columns, self._flags, self._seeds = project, columns, layout, seeds
        self.table: Table | None = None
        self.problem: str | None = None
        self.stamp: tuple[int, int] | None = None  # of the file when it was last read
        self.sheets: list[str] = []  # of a workbook
        self.lock = threading.RLock()

    @property
    def layout(self) -> Layout:
        """What was chosen on the page, unless the call says otherwise."""
        chosen = self._project.setup.layout.items()
        kept = {name: value for name, value in chosen if getattr(self._flags, name) is None}
        if kept.get("sheet") not in self.sheets:  # it has been renamed
            kept.pop("sheet", None)
        return replace(self._flags, **kept)

    @property
    def may_lack_header(self) -> bool:
        """Whether `handful label` would ask if the first row is data, which would get no label."""
        if self.table and not self._columns.text:
            try:
                find_fields(self.table, self.fields)
            except HandfulError as error:
                return self.table.file.flag("header-row") in str(error)
        return False

    def was_edited(self) -> bool:
        return self._stamp() != self.stamp

    def open(self, again: bool = False) -> None:
        """Read the file, unless it is open and unchanged."""
        with self.lock:
            if again or self.table is None or self.was_edited():
                self._read()

    def choose_layout(self, **choices: Any) -> None:
        """Any of `CHOICES`. None leaves one to be worked out."""
        with self.lock:
            if "sheet" in choices:
                self._check_sheet(choices["sheet"])
            self._project.change(layout=self._project.setup.layout | choices)
            self._flags = replace(self._flags, **choices)
            self._columns = (
                replace(self._columns, text=()) if len(self.fields) == 1 else self._columns
            )
            self._read()

    def choose_columns(self, names: Sequence[str]) -> None:
        table, old = self.table, self._project.setup.columns
        if table is None or not all(find_column(table, name) for name in names):
            raise HandfulError("The sheet has no such column.")
        columns = list(find_fields(table, self.fields, names).columns.values())
        renamed = len(old) == len(columns) and not all(find_column(table, n) for n in old)
        if old and columns != old and not renamed:
            self._leave(f"the column {' and '.join(map(repr, old))}")
        self._project.change(columns=columns)

    def _read(self) -> None:
        project, stamp = self._project, self._stamp()
        self.sheets = _sheets(self.path, self._flags)
        try:
            table = read_table(self.path, self.layout, self._columns)
        except HandfulError as error:
            self.table, self.problem, self.stamp = None, str(error), stamp
            return
        if (sheet := table.source.sheet) is not None:
            self._check_sheet(sheet)
            project.change(layout=project.setup.layout | {"sheet": sheet})
        self.table, self.problem, self.stamp = table, None, stamp
        is_new = not project.setup.columns and not project.setup.scheme.entries
        self._seeds.add_to(project, table, self._columns)
        self._find_columns(table)
        if is_new and project.setup.columns and len(project.setup.scheme.classes) > 1:
            project.change(prompt_classes=project.setup.scheme.descriptions)

    def _find_columns(self, table: Table) -> None:
        """Where the guess is unclear, the person chooses."""
        named, old = self._columns.text, self._project.setup.columns
        if named or len(self.fields) > 1:
            self.choose_columns(list(find_fields(table, self.fields, named).columns.values()))
        elif not old or not (self._has_labels() or old[0] in table.columns):
            self._project.change(columns=[])
            with suppress(HandfulError):
                self.choose_columns(list(find_fields(table, self.fields).columns.values()))

    def _check_sheet(self, title: str | None) -> None:
        old = self._project.setup.layout.get("sheet")
        if old in self.sheets and title != old:
            self._leave(f"the sheet {old!r}")

    def _leave(self, texts: str) -> None:
        """Labels tie a project to its texts. Skips do not, and go with them."""
        with self._project.lock:
            if self._has_labels():
                raise HandfulError(
                    f"Your labels are for {texts}. To label another, start a second project with "
                    "--project FOLDER."
                )
            for coding in self._project.consensus.codings:
                self._project.undo(coding)

    def _has_labels(self) -> bool:
        return any(coding.classes is not None for coding in self._project.consensus.codings)

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns


def _sheets(path: Path, layout: Layout) -> list[str]:
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(HandfulError, CalamineError, OSError):  # reading the table will say what is wrong
        file = open_file(path, layout)
        if input_format(file) in ("xlsx", *READ_ONLY):
            with file.path.open("rb") as stream:
                return CalamineWorkbook.from_filelike(stream).sheet_names
    return []
