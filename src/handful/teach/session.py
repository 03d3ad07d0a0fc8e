"""What a person can do while teaching. The page and programs go through this alike."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from handful.agreement import Agreement
from handful.core.errors import HandfulError, counted
from handful.jobs.kept_classifier import ABOUT_CLASSES
from handful.jobs.paths import PathLike, check_paths
from handful.jobs.sources import Columns
from handful.shares import Shares, write_report
from handful.tables import Layout
from handful.tables.cells import well_formed
from handful.teach import browsing, labelling, measuring, models, reporting
from handful.teach.asking import Desk, Step, coder_name
from handful.teach.browsing import Among, Found, Listing, Query
from handful.teach.codebook import Codebook
from handful.teach.consensus import CodedRow
from handful.teach.earlier import carry_over, snapshot_of
from handful.teach.index import Order, RowIndex
from handful.teach.input_file import InputFile
from handful.teach.items import Item
from handful.teach.learner import Fit
from handful.teach.project import Project, folder_for
from handful.teach.proposing import Proposals
from handful.teach.seeding import Seeds
from handful.teach.worker import Worker

if TYPE_CHECKING:
    from handful.jobs.fast_offers import Offer


class Session:
    """Teaching on one sheet. Opened again with the same arguments, it carries on.

    No method waits for the model. Call `work` to let it catch up, or `work_in_background` once.

    Args:
        source: The sheet. It is never changed.
        project: The folder that keeps the work. By default it is beside the sheet.
        coder: Whose answers these are, where several people label.
        earlier: A project to start from, or its sheet. See `start_from`.
        examples: Files of labelled rows to start from.
        settings, columns, layout, examples_layout: As for `label_file`.
    """

    def __init__(
        self,
        source: PathLike,
        project: PathLike | None = None,
        *,
        coder: str = "",
        earlier: PathLike | None = None,
        examples: Sequence[PathLike] = (),
        settings: Mapping[str, Any] | None = None,
        columns: Columns = Columns(),
        layout: Layout = Layout(),
        examples_layout: Layout = Layout(),
    ) -> None:
        path, settings, coder = Path(source), settings or {}, coder_name(coder)
        if not path.is_file():
            raise HandfulError(f"Teaching needs a file that it can open again, and {path} is none.")
        seeds = Seeds([*map(Path, examples)], examples_layout, settings)
        self.settings = {k: v for k, v in settings.items() if k not in ABOUT_CLASSES}
        self.project = Project(folder_for(source, project))
        self.file = InputFile(path, self.project, columns.for_settings(settings), layout, seeds)
        self.worker = Worker(self.file, self.project, self.settings)
        self.desk = Desk(self.project, self.worker)
        self._tab, self._turns = self.desk.tab("", coder), count(1)
        try:
            if earlier is not None:
                self.start_from(earlier)
            self.file.open()
        except BaseException:
            self.close()
            raise

    # Setting up

    @property
    def scheme(self) -> Codebook:
        """The classes. To change them, assign a new one, such as `scheme.added("praise")`."""
        return self.project.setup.scheme

    @scheme.setter
    def scheme(self, scheme: Codebook) -> None:
        self.change(scheme=scheme)

    def change(self, **choices: Any) -> None:
        """Set `accurate`, `keep_non_answers` or `overlap`. A model in `settings` comes first."""
        self.project.change(**choices)
        self.worker.wake(retry=True)  # this may have mended a problem

    def choose_layout(self, **choices: Any) -> None:
        """Set the `sheet`, `header_row`, `delimiter` or `encoding`."""
        self.file.choose_layout(**choices)
        self.desk.withdraw_rows()

    def choose_columns(self, names: Sequence[str]) -> None:
        """Those that hold the text."""
        self.file.choose_columns(names)
        self.desk.withdraw_rows()

    def start_from(self, earlier: PathLike) -> None:
        """Take another project's classes, and its labels as examples, once. It is not changed."""
        if carry_over(Path(earlier), self.project, len(self.file.fields)):
            self.file.open(again=True)
            if self.project.setup.columns and len(self.scheme.classes) > 1:
                self.start()

    def propose(self, split: str | None = None, size: int | None = None) -> None:
        """Ask for the classes that the sheet lacks, or for the parts of the class `split`.

        They come as `proposals` with the next `work`. Pass those that you want to `accept`.
        """
        if not self.project.setup.columns:
            raise HandfulError("Choose the column that holds the text.")
        with self.project.lock:
            self.worker.proposals = Proposals(
                next(self._turns), split and self.scheme[split].name, size
            )
        self.worker.wake(retry=True)

    @property
    def proposals(self) -> Proposals | None:
        return self.worker.proposals

    def accept(
        self, classes: Sequence[tuple[str, str]], split: str | None = None, nest: bool = False
    ) -> None:
        """Add these names with their descriptions, or pass them to `Codebook.split`."""
        if not classes:
            raise HandfulError("Name or tick at least one class.")
        with self.project.lock:
            scheme = self.scheme.split(split, classes, nest) if split else self.scheme
            for name, description in () if split else classes:
                scheme = scheme.added(name, description)
            self.scheme = scheme
            self.dismiss()

    def dismiss(self) -> None:
        """Drop the proposals, or stop looking for them."""
        self.worker.dismiss()

    def models(self) -> list[models.Choice]:
        """The quick model and the accurate one, or else the one in `settings`, with their cost.

        The first call only asks for the costs, which come with the next `work`.
        """
        self.worker.wants_costs = True
        self.worker.wake()
        return self.worker.costs or models.choices(self.settings)

    def start(self) -> None:
        """Have the model read with today's classes in mind. Later changes cost little reading.

        Call it again after large changes, and the model reads every row afresh.
        """
        if not self.project.setup.columns:
            raise HandfulError("Choose the column that holds the text.")
        if len(self.scheme.classes) < 2:
            raise HandfulError("Add at least two classes.")
        self.change(prompt_classes=self.scheme.descriptions)

    # Teaching and checking

    def to_teach(self) -> Item | None:
        """The row that would teach most. It stays the same until it is answered."""
        return self._asked("teach")

    def to_check(self) -> Item | None:
        """The next row of the random sample. Answer it without looking at the model's guess."""
        return self._asked("check")

    def probabilities(self, key: str) -> dict[str, float] | None:
        """What the model says of a row, if it has read it."""
        if (fit := self.worker.fit) is None or key not in fit.probabilities:
            return None
        return dict(zip(fit.classes, fit.probabilities[key].tolist(), strict=True))

    def answer(self, key: str, names: Sequence[str] | None, check: bool = False) -> None:
        """Label a row, or correct its label. None skips it. It is on disk when this returns.

        The model learns from the row, unless it is or ever was part of the check.
        """
        step: Step = "check" if check else "teach"
        asked, row = self._tab.questions.get(step), self.project.consensus.rows.get(key)
        is_asked = (asked and asked.item.key == key) or (check and not (row and row.is_check))
        self.desk.answer(self._tab, key, names, step if is_asked else None)

    def undo(self) -> None:
        """Take back this session's last answer. If its row was asked, it is asked again."""
        self.desk.undo(self._tab)

    def redo(self) -> None:
        self.desk.redo(self._tab)

    def conflicts(self) -> list[CodedRow]:
        """The rows whose coders differ. Until one is settled, it does not teach."""
        return self.project.consensus.conflicts

    def settle(self, key: str, names: Sequence[str]) -> None:
        """Give a row its label, in place of those of all coders."""
        self.desk.settle(self._tab, key, names)

    # Browsing

    def search(
        self,
        words: str = "",
        name: str | None = None,
        among: Among = "all",
        order: Order = "unsure",
        rows: range = range(50),
    ) -> tuple[int, list[Found]]:
        """How many rows hold these words and have the class `name`, and those in the range."""
        listing = self.listing(Query(words, name, among, order))
        return listing.size, self.found(listing.items(rows))

    def listing(self, query: Query, hidden: Set[str] = frozenset()) -> Listing:
        """The labels of the `hidden` keys have no effect on it."""
        consensus, doubted = self.project.consensus, self.doubts().keys() - hidden
        return browsing.search(query, self._index(), consensus, self.scheme, doubted, hidden)

    def found(self, items: Sequence[Item]) -> list[Found]:
        """What people and the model say of these rows now."""
        consensus, doubts, fit = self.project.consensus, self.doubts(), self.worker.fit
        rows, model = consensus.rows, fit.fingerprint if fit else None
        suggested = {
            key: browsing.suggested(stored, self.scheme, consensus, model)
            for key, stored in self._index().suggestions(items).items()
        }
        return [Found(x, rows.get(x.key), suggested.get(x.key), doubts.get(x.key)) for x in items]

    def doubts(self) -> dict[str, list[str]]:
        """By key, what the model prefers to a person's label when it has not been shown that."""
        fit, now = self.worker.fit, self.project.consensus.rows
        if fit is None:
            return {}
        unchanged = (x.key for x in fit.taught if x.key in fit.doubts and now.get(x.key) == x)
        return {key: fit.doubts[key] for key in unchanged}

    # Results

    def shares(self) -> Shares:
        """Each class's share of the sheet and the model's accuracy, from the checked rows."""
        learning, fit = self.worker.learning, self._fit()
        totals = learning.totals if learning else None
        whole = totals[1] if totals and totals[0] is fit else None
        with self.project.lock:
            consensus, drawn = self.project.consensus, self.desk.drawn()
        return measuring.shares(self._index(), fit, consensus, drawn.keys, whole)

    def trend(self) -> measuring.Trend:
        """How much the last labels helped."""
        learning, fit = self.worker.learning, self._fit()
        fits = (learning and learning.fits) or [fit]
        return measuring.trend(fits, self.project.consensus, self.desk.drawn().keys)

    def agreement(self) -> Agreement:
        """How well the coders agree, on the random rows that two of them labelled blind."""
        with self.project.lock:
            consensus, scheme = self.project.consensus, self.scheme
        return measuring.agreement(consensus, scheme)

    def offers(self) -> "list[Offer] | None":
        """The time to label the sheet, and that with each student that would save some.

        The first call after a change only asks for them, and they come with the next `work`.
        """
        self.worker.wants_offers = True
        self.worker.wake()
        return self.worker.offers

    def label_sheet(self, wanted: bool = True, agreement: float | None = None) -> None:
        """Have every row labelled, into the file `output`. False stops, and keeps what is done.

        With an `agreement` such as 0.95, a student labels most rows, as under `--fast`.
        """
        if agreement is not None and not 0 < agreement <= 1:
            raise HandfulError(f"agreement is above 0 and up to 1, such as 0.95, not {agreement}.")
        if wanted and not self.project.setup.is_ready:
            raise HandfulError("Choose the column and the classes first.")
        if wanted and (waiting := len(self.worker.undivided)):
            raise HandfulError(
                f"A class that you gave to {counted(waiting)} has been split. Say first which part "
                "each has, or the model could overrule you. They are the next rows to teach."
            )
        self.change(labelling=wanted, **({"agreement": agreement} if wanted else {}))

    @property
    def output(self) -> Path | None:
        """The labelled sheet, once there is one."""
        table = self.project.setup.labelled and self.file.table
        path = labelling.output_in(self.project.folder, table) if table else None
        return path if path and path.exists() else None

    def snapshot(self) -> reporting.Snapshot:
        with self.project.lock:
            project, name = self.project, well_formed(self.file.path.name)
            return reporting.Snapshot(name, project.folder, project.setup, project.consensus)

    def earlier(self) -> reporting.Snapshot | None:
        """The project that this one started from, as it is now, if it can still be read."""
        if about := self.project.setup.earlier:
            with suppress(HandfulError, OSError):
                return snapshot_of(Path(about["folder"]))
        return None

    def report(
        self, path: PathLike, by: Sequence[str] = (), precision: float | None = None
    ) -> Shares:
        """Write the report of `handful shares`, as .xlsx or .html, and return its figures.

        They are of the labelled sheet, with the checked rows as its audit. `by` and `precision`
        are as for `estimate_shares`.
        """
        check_paths([self.file.path], path)
        if self.file.was_edited() or self.worker.index is None:
            raise HandfulError("The sheet is being read again. Try again shortly.")
        shares = reporting.shares_for_report(self.snapshot(), self.earlier(), by, precision)
        write_report(shares, path)
        return shares

    def export_labels(self, path: PathLike, coder: str | None = None) -> None:
        """Write the labels that are not in conflict, or one coder's, for `--examples`."""
        check_paths([self.file.path], path)
        consensus = self.project.consensus
        rows = [*consensus.taught, *consensus.checked, *consensus.conflicts]
        given = ((row.texts, row.names if coder is None else row.votes.get(coder)) for row in rows)
        labels = [(texts, names) for texts, names in given if names is not None]
        columns = self.project.setup.columns or self.file.fields
        labelling.write_labels(Path(path), labels, columns, self.scheme.several)

    def save_classifier(self, folder: PathLike) -> None:
        """As `FewShotClassifier.save`."""
        if (fit := self._fit()).taught != self.project.consensus.taught:
            raise HandfulError("The model is still learning your last labels. Try again shortly.")
        fit.classifier.save(folder)

    # The model's work

    @property
    def problem(self) -> str | None:
        """Why the work has stopped, if it has. `retry` goes on with it."""
        return self.file.problem or self.worker.problem

    def work(self) -> None:
        """Do all that there is to do, in this thread."""
        self.retry()
        if self.file.problem:
            raise HandfulError(self.file.problem)
        while self.worker.step():
            pass

    def work_in_background(self) -> None:
        """Do it in another thread, as it comes. A failure then becomes `problem`."""
        self.worker.start()

    def retry(self) -> None:
        """Go on after a `problem`. A file that has changed is read again."""
        self.file.open()
        self.worker.wake(retry=True)

    def close(self, timeout: float | None = None) -> bool:
        """Return whether the background work ended in time. The answers are safe either way."""
        has_ended = self.worker.close(timeout)
        self.project.close()
        return has_ended

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _asked(self, step: Step) -> Item | None:
        question = self.desk.question(self._tab, step)
        return question.item if question else None

    def _index(self) -> RowIndex:
        if (index := self.worker.index) is None:
            raise HandfulError(self.problem or "The sheet is not open yet. Try again shortly.")
        return index

    def _fit(self) -> Fit:
        if (fit := self.worker.fit) is None:
            raise HandfulError(self.problem or "The model is not ready yet. Try again shortly.")
        return fit
