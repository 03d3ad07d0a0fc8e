"""What a person can do while teaching. The page calls these methods and nothing else."""

import os
import threading
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from handful.core.errors import HandfulError
from handful.jobs.kept_classifier import ABOUT_CLASSES
from handful.jobs.paths import PathLike, check_paths
from handful.jobs.sources import Columns, read_table
from handful.shares import Shares
from handful.tables import Layout, find_fields
from handful.teach import labelling, measuring, models, seeding
from handful.teach.learner import Fit
from handful.teach.project import Answer, Label, Project
from handful.teach.scheme import Scheme
from handful.teach.sheet import Entry, Guess, Order, Sheet, contains, key_of
from handful.teach.worker import Worker

SUFFIX = ".handful"  # of the project's folder, after the input's whole name

Among = Literal["all", "labelled", "doubted", "skipped"]


class Found(NamedTuple):
    entry: Entry
    label: Label | None  # the person's
    guess: Guess | None  # the model's, if it has read the row
    doubt: list[str] | None  # what the model prefers to the person's label


def folder_for(source: PathLike, project: PathLike | None = None) -> Path:
    return Path(f"{os.fspath(source)}{SUFFIX}" if project is None else project)


class Session:
    """Teaching on one sheet. Opened again with the same arguments, it carries on.

    No method waits for the model. Call `work` to let it catch up, or `work_in_background` once.

    Args:
        source: The sheet. It is never changed.
        project: The folder that keeps the work. By default it is beside the sheet.
        examples: Files of labelled rows to start from.
        settings, columns, layout, examples_layout: As for `label_file`.

    Attributes:
        problem: Why the work has stopped, if it has. `retry` goes on with it.
    """

    def __init__(
        self,
        source: PathLike,
        project: PathLike | None = None,
        *,
        examples: Sequence[PathLike] = (),
        settings: Mapping[str, Any] | None = None,
        columns: Columns = Columns(),
        layout: Layout = Layout(),
        examples_layout: Layout = Layout(),
    ) -> None:
        self.source, settings = Path(source), settings or {}
        if not self.source.is_file():
            raise HandfulError(
                f"Teaching needs a file that it can open again, and {source} is none."
            )
        self._columns, self._layout = columns.for_settings(settings), layout
        self._seeds = seeding.Seeds([*map(Path, examples)], examples_layout, settings)
        self.settings = {k: v for k, v in settings.items() if k not in ABOUT_CLASSES}
        self.project = Project(folder_for(source, project))
        self.worker = Worker(self.source, self.project, self.settings, self._columns.fields)
        self.problem: str | None = None
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    # Setting up

    @property
    def scheme(self) -> Scheme:
        """The classes. To change them, assign a new one, such as `scheme.added("praise")`."""
        return self.project.setup.scheme

    @scheme.setter
    def scheme(self, scheme: Scheme) -> None:
        self._change(scheme=scheme)

    def choose_columns(self, names: Sequence[str]) -> None:
        """Those that hold the text."""
        table, old = self.worker.table, self.project.setup.columns
        if table is None or not set(names) <= set(table.columns):
            raise HandfulError("The sheet has no such column.")
        columns = list(find_fields(table, self._columns.fields, names).columns.values())
        answered = any(answer.purpose != "example" for _, answer in self.project.log)
        renamed = len(old) == len(columns) and not set(old) <= set(table.columns)
        if columns != old and answered and not renamed:
            raise HandfulError(
                f"Your labels are for the column {' and '.join(map(repr, old))}. To label another, "
                "start a second project with --project FOLDER."
            )
        self._change(columns=columns)

    def models(self) -> list[models.Choice]:
        """The quick model and the accurate one, or else the one in `settings`, with their cost.

        The first call only asks for the costs, which come with the next `work`.
        """
        self.worker.wants_costs = True
        self._wake.set()
        return self.worker.costs or models.choices(self.settings)

    def choose_model(self, accurate: bool) -> None:
        """A model in `settings` comes before this choice."""
        self._change(accurate=accurate)

    def start(self) -> None:
        """Have the model read with today's classes in mind. Later changes cost no reading.

        Call it again after large changes, and the model reads every row afresh.
        """
        if not self.project.setup.columns:
            raise HandfulError("Choose the column that holds the text.")
        if len(self.scheme.classes) < 2:
            raise HandfulError("Add at least two classes.")
        self._change(prompt_classes=self.scheme.descriptions)

    # Teaching and checking

    def to_teach(self) -> Entry | None:
        """The row that would teach most. It stays the same until it is answered."""
        with self.project.lock:
            worker, answered = self.worker, self.project.labels.by_key
            if worker.shown is None:
                learning = worker.learning
                rows = [*learning.picks, *learning.candidates] if learning else worker.candidates
                worker.shown = next((row for row in rows if row.key not in answered), None)
                self._wake.set()
            return worker.shown

    def to_check(self) -> Entry | None:
        """The next row of the random sample. Answer it without looking at the model's guess."""
        return self.audit()[1]

    def audit(self) -> tuple[list[Label], Entry | None]:
        """The random sample so far, and its next row."""
        sheet = self.worker.sheet
        return measuring.audit(sheet, self.project.labels) if sheet else ([], None)

    def probabilities(self, key: str) -> dict[str, float] | None:
        """What the model says of a row, if it has read it."""
        fit = self.worker.fit
        found = fit.probabilities.get(key) if fit else None
        return (
            None
            if fit is None or found is None
            else dict(zip(fit.classes, found.tolist(), strict=True))
        )

    def answer(self, key: str, names: Sequence[str] | None, check: bool = False) -> None:
        """Label a row, or correct its label. None skips it. It is on disk when this returns.

        The model learns from the row, unless it is or ever was part of the check.
        """
        with self.project.lock:
            old = self.project.labels.by_key.get(key)
            if not (entry := old or self._sheet().find(key)):
                raise HandfulError("The sheet has no such row. It may have been edited.")
            is_check = bool(old and old.is_check)
            if check and not is_check and key != getattr(self.to_check(), "key", None):
                raise HandfulError("That row is not the next of the random sample.")
            ids = None if names is None else self.scheme.ids(names)
            self.project.add([Answer(entry.texts, "check" if check or is_check else "teach", ids)])
            if self.worker.shown and self.worker.shown.key == key:
                self.worker.shown = None
        self._wake.set()

    def undo(self, check: bool = False) -> None:
        """Take back the last answer of that kind. Its row is asked again."""
        with self.project.lock:
            if not (undone := self.project.undo("check" if check else "teach")):
                raise HandfulError("There is no answer to undo.")
            if not check:
                self.worker.shown = self._located(key_of(undone.texts), undone.texts)
        self._wake.set()

    def search(
        self,
        words: str = "",
        name: str | None = None,
        among: Among = "all",
        order: Order = "unsure",
        rows: range = range(50),
    ) -> tuple[int, list[Found]]:
        """How many rows hold these words and have the class `name`, and those in the range.

        `order` is for all rows. The person's own come newest first.
        """
        labels, doubts = self.project.labels, self.doubts()
        own = {key: x.names for key, x in labels.by_key.items() if x.names is not None}
        if among == "all":
            count, page = self._sheet().search(
                words, name, order, rows, self.scheme.descriptions, own
            )
        else:
            keys = {"labelled": own, "doubted": doubts, "skipped": [x.key for x in labels.skipped]}
            some = [labels.by_key[key] for key in reversed([*keys[among]]) if key in labels.by_key]
            some = [
                x for x in some if contains(x.texts, words) and name in (None, *(x.names or ()))
            ]
            count = len(some)
            page = [(self._located(x.key, x.texts), None) for x in some[rows.start : rows.stop]]
        return count, [Found(e, labels.by_key.get(e.key), g, doubts.get(e.key)) for e, g in page]

    def doubts(self) -> dict[str, list[str]]:
        """By key, what the model prefers to a person's label when it has not been shown that."""
        fit, now = self.worker.fit, self.project.labels.by_key
        if fit is None:
            return {}
        unchanged = (x.key for x in fit.taught if x.key in fit.doubts and now.get(x.key) == x)
        return {key: fit.doubts[key] for key in unchanged}

    # Results

    def shares(self) -> Shares:
        """Each class's share of the sheet and the model's accuracy, from the checked rows."""
        learning, fit = self.worker.learning, self._fit()
        totals = learning and learning.totals
        whole = totals[1] if totals and totals[0] is fit else None
        return measuring.shares(self._sheet(), fit, self.audit()[0], whole)

    def trend(self) -> measuring.Trend:
        """How much the last labels helped."""
        learning, fit = self.worker.learning, self._fit()
        return measuring.trend((learning and learning.fits) or [fit], self.audit()[0])

    def label_sheet(self, wanted: bool = True) -> None:
        """Have every row labelled, into the file `output`. False stops, and keeps what is done."""
        if wanted and not self.project.setup.is_ready:
            raise HandfulError("Choose the column and the classes first.")
        if wanted:
            self._open()  # the file may have been edited
        self._change(labelling=wanted)

    @property
    def output(self) -> Path | None:
        """The labelled sheet, once there is one."""
        table = self.project.setup.labelled and self.worker.table
        path = labelling.output_in(self.project.folder, table) if table else None
        return path if path and path.exists() else None

    def export_labels(self, path: PathLike) -> None:
        """Write the person's labels as a table for `--examples`."""
        check_paths([self.source], path)
        labels = self.project.labels
        columns = self.project.setup.columns or list(self._columns.fields)
        everything = [*labels.taught, *labels.checked]
        labelling.write_labels(Path(path), everything, columns, self.scheme.several)

    def save_classifier(self, folder: PathLike) -> None:
        """As `FewShotClassifier.save`."""
        if (fit := self._fit()).taught != self.project.labels.taught:
            raise HandfulError("The model is still learning your last labels. Try again shortly.")
        fit.classifier.save(folder)

    # The model's work

    def work(self) -> None:
        """Do all that there is to do, in this thread."""
        if self.problem:
            self._open()
        if self.worker.table is None:
            raise HandfulError(self.problem)
        while self.worker.step():
            pass

    def work_in_background(self) -> None:
        """Do it in another thread, as it comes. A failure then becomes `problem`."""
        self._thread = threading.Thread(target=self._keep_working, name="teach", daemon=True)
        self._thread.start()

    def retry(self) -> None:
        """Go on after a `problem`. A file that has changed is read again."""
        self._open()
        self._wake.set()

    def close(self, timeout: float | None = None) -> bool:
        """Return whether the background work ended in time. The answers are safe either way."""
        self.worker.closing = True
        self._wake.set()
        if self._thread:
            self._thread.join(timeout)
        if ended := not (self._thread and self._thread.is_alive()):
            self.worker.close()
        self.project.close()
        return ended

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _keep_working(self) -> None:
        while not self.worker.closing:
            self._wake.clear()
            try:
                if not self.problem and self.worker.step():
                    continue
            except HandfulError as error:
                self.problem = str(error)
            except Exception as error:  # a bug, but the page must still say that work has stopped
                traceback.print_exc()
                self.problem = f"Something went wrong: {error!r}. Your answers are safe."
            if not self.worker.closing:
                self._wake.wait()

    def _open(self) -> None:
        """A fault in the sheet becomes `problem`, so that the labels can still be reached."""
        table = self.worker.table
        with suppress(OSError):
            if table and not table.was_edited():
                self.problem = None
                return
        try:
            self.worker.table = table = read_table(self.source, self._layout, self._columns)
        except HandfulError as error:
            self.worker.table, self.problem = None, str(error)
            return
        self.problem = None
        is_new = not self.project.setup.columns and not self.scheme.entries
        self._seeds.add_to(self.project, table, self._columns)
        if self._columns.text or len(self._columns.fields) > 1 or not self.project.setup.columns:
            self._find_columns()
        if is_new and self.project.setup.columns and len(self.scheme.classes) > 1:
            self.start()

    def _find_columns(self) -> None:
        """Where the guess is unclear, the person chooses."""
        assert self.worker.table is not None
        table, columns = self.worker.table, self._columns
        try:
            found = find_fields(table, columns.fields, columns.text).columns.values()
        except HandfulError:
            if columns.text or len(columns.fields) > 1:
                raise
            return
        self.choose_columns(list(found))

    def _change(self, **changes: Any) -> None:
        self.project.change(**changes)
        if self.worker.table:
            self.problem = None  # this may have mended it
        self._wake.set()

    def _located(self, key: str, texts: tuple[str, ...]) -> Entry:
        sheet = self.worker.sheet
        return (sheet and sheet.find(key)) or Entry(key, texts)

    def _sheet(self) -> Sheet:
        if (sheet := self.worker.sheet) is None:
            raise HandfulError(self.problem or "The sheet is not open yet. Try again shortly.")
        return sheet

    def _fit(self) -> Fit:
        if (fit := self.worker.fit) is None:
            raise HandfulError(self.problem or "The model is not ready yet. Try again shortly.")
        return fit
