"""All the slow work of a session, in short steps, so that a new label is heeded within a second.

Each step looks at the project as it is now, and does the most urgent thing that is missing. So
nothing is queued, and a restart needs no code of its own. Only the worker uses the model.
"""

import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from handful.core.errors import HandfulError
from handful.core.hashing import digest
from handful.core.listener import Listener
from handful.tables import find_fields
from handful.tables.columns import find_column
from handful.teach import format_1, labelling, models, proposing
from handful.teach.consensus import CodedRow
from handful.teach.index import RowIndex
from handful.teach.input_file import InputFile
from handful.teach.items import Item, as_row
from handful.teach.learner import Fit, Learner, Models, Settings
from handful.teach.learning import SAMPLES, Learning, Pool
from handful.teach.project import Project, Setup

if TYPE_CHECKING:
    from handful.jobs.fast_offers import Offer

JOB_STAGES = {"Sample": "sampling", "Check": "checking", "Labelling": "labelling"}


class Activity(NamedTuple):
    stage: str  # static/main.js has the words for each
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    began: float | None = None  # by the clock, if models may be downloaded


class Stopped(Exception):
    """The work under way is no longer wanted."""


class Watcher(Listener):
    """Passes on the warnings and the progress of a call into the library."""

    def __init__(self, warn: Callable[[str], None], see: Callable[[str, int, int], None]) -> None:
        self._warn, self._see = warn, see

    def warn(self, message: str) -> None:
        self._warn(message)

    def progress(self, stage: str, done: int, total: int, unit: str = "rows") -> None:
        self._see(stage, done, total)


class Worker:
    """One thread calls `step`. Any may read the public attributes."""

    def __init__(self, file: InputFile, project: Project, settings: Settings) -> None:
        self._file, self._project, self._settings = file, project, settings
        self.shown: list[Item] = []  # the rows that people are being asked
        self.activity: Activity | None = None
        self.problem: str | None = None  # why the work in the background has stopped
        self.notes: list[str] = []
        self.wants_costs = False
        self.costs: list[models.Choice] | None = None  # for this sheet
        self.wants_offers = False
        self.proposals: proposing.Proposals | None = None  # set it, to have them found
        self.revision = 0  # rises whenever the figures may have changed
        self._pool: Pool | None = None
        self._models: tuple[Any, Models] | None = None  # and the choices that they are for
        self._learning: Learning | None = None
        self._times: deque[tuple[float, int]] = deque(maxlen=20)  # of the last chunks labelled
        self._thread: threading.Thread | None = None
        self._awake, self._is_closing = threading.Event(), False

    @property
    def pool(self) -> Pool | None:
        """None until the sheet has been indexed as it is now to be read."""
        found = self._pool
        return (
            found if found and found.index.is_for(self._file.table, self._project.setup) else None
        )

    @property
    def index(self) -> RowIndex | None:
        return pool.index if (pool := self.pool) else None

    @property
    def learning(self) -> Learning | None:
        """None until the model has caught up with a change of the setup."""
        found = self._learning
        is_current = found and found.learner.setup.for_model == self._project.setup.for_model
        return found if is_current and self.pool else None

    @property
    def fit(self) -> Fit | None:
        learning = self.learning
        return learning.fits[-1] if learning and learning.fits else None

    @property
    def offers(self) -> "list[Offer] | None":
        """For the last fit, once they have been wanted and worked out."""
        found = learning.offers if (learning := self.learning) else None
        return found[1] if found and found[0] is self.fit else None

    @property
    def undivided(self) -> list[CodedRow]:
        """The sheet's rows that wait for a person to say which part of a split class they have."""
        if not ((rows := self._project.consensus.undivided) and (index := self.index)):
            return []
        keys = [row.key for row in rows]
        here = index.copies(keys) | index.copies(keys, left_out=True)
        return [row for row in rows if row.key in here]

    def output_is_current(self) -> bool | None:
        """Whether labelling again would give the same file. None until the model can tell."""
        labelled, learning = self._project.setup.labelled, self.learning
        if not labelled or self._file.was_edited() or labelled["inputs"] != self._inputs():
            return False
        if learning and learning.is_complete:
            fit = learning.fits[-1]
            if fit.taught == self._project.consensus.taught:
                return bool(labelled["model"] == fit.fingerprint)
        return None

    def step(self) -> bool:
        """Do a little, and return whether there was anything to do."""
        has_worked = False
        try:
            with self._project.saving():
                has_worked = self._open() or self._propose() or self._estimate() or self._teach()
        except Stopped:
            return not self._is_closing
        finally:
            self.revision += has_worked
            self.activity = self.activity if has_worked else None
        return has_worked

    def start(self) -> None:
        """Step in another thread, whenever there is work."""
        self._thread = threading.Thread(target=self._keep_working, name="teach", daemon=True)
        self._thread.start()

    def wake(self, retry: bool = False) -> None:
        if retry:
            self.problem = None
        self._awake.set()

    def close(self, timeout: float | None = None) -> bool:
        """Return whether the thread ended in time."""
        self._is_closing = True
        self.wake()
        if self._thread:
            self._thread.join(timeout)
            if self._thread.is_alive():
                return False
        self._unload()
        return True

    def progress(self, stage: str, done: int, total: int) -> None:
        """Called by `label_file` between chunks."""
        if not (self._project.setup.labelling and self.learning) or self._request():
            raise Stopped
        if self._times and done <= self._times[-1][1]:  # another stage has begun
            self._times.clear()
        self._times.append((time.monotonic(), done))
        (began, first), (now, _) = self._times[0], self._times[-1]
        left = (now - began) / (done - first) * (total - done) if len(self._times) > 2 else None
        stage = (
            "writing"
            if stage == "Labelling" and done == total
            else JOB_STAGES.get(stage, "labelling")
        )
        self.activity = Activity(stage, done, total, left)
        self._keep_up()

    def dismiss(self) -> None:
        """Drop the proposals, or stop looking for them."""
        with self._project.lock:
            if (asked := self.proposals) and asked.since:
                count = None if asked.found is None else len(asked.found)
                earlier = self._project.setup.earlier or {}
                self._project.change(earlier=earlier | {"new_topics": count})
            self.proposals = None

    def warn(self, message: str) -> None:
        self.notes = list(dict.fromkeys([*self.notes, message]))

    def _keep_working(self) -> None:
        while not self._is_closing:
            self._awake.clear()
            try:
                if not self.problem and self.step():
                    continue
            except HandfulError as error:
                self.problem = str(error)
            except Exception as error:  # a bug, but the page must still say that work has stopped
                traceback.print_exc()
                self.problem = f"Something went wrong: {error!r}. Your answers are safe."
            if not self._is_closing:
                self._awake.wait()

    def _open(self) -> bool:
        file, project = self._file, self._project
        if file.was_edited():
            self.activity = Activity("opening")
            file.open()
        with file.lock:
            table, stamp, columns = file.table, file.stamp, project.setup.columns
        if self.pool or not (table and columns):
            return False
        self._pool = self._learning = self.costs = None
        if gone := [name for name in columns if not find_column(table, name)]:
            raise HandfulError(f"{table.name} has no column {gone[0]!r} now. Choose another.")
        fields = find_fields(table, file.fields, columns)
        if project.setup.first_sample == {}:
            sheet = (tuple(row.values()) for row in map(fields.row, table) if row)
            project.change(first_sample=format_1.first_sample(sheet, project.consensus))
        if (setup := project.setup).columns == columns:
            index = RowIndex(table, fields, stamp, setup, project.folder, self._indexing)
            if not index.count:
                raise HandfulError(f"The column {columns[0]!r} has no answers. Choose another.")
            self._pool = Pool(index, project.consensus)
        return True

    def _keep_up(self) -> None:
        """Heed new answers from within a long step."""
        if self._is_closing:
            raise Stopped
        while (learning := self.learning) and learning.learn(self._project.consensus, self.shown):
            self.revision += 1

    def _request(self) -> proposing.Proposals | None:
        """The parts of a class wait until the model has found some of its rows.

        So do new topics, which are looked for unasked until a person has seen the outcome.
        """
        setup, learning = self._project.setup, self.learning
        is_complete = bool(learning and learning.is_complete)
        with self._project.lock:
            earlier = self._project.setup.earlier
            if is_complete and earlier and "new_topics" not in earlier and not self.proposals:
                self.proposals = proposing.Proposals(0, since=Path(earlier["folder"]))
            asked, is_early = self.proposals, setup.is_ready and not is_complete
        return asked if asked and asked.is_waiting and not (asked.split and is_early) else None

    def _propose(self) -> bool:
        if not ((asked := self._request()) and (pool := self.pool)):
            return False

        def see(_stage: str, done: int, total: int) -> None:
            if self.proposals is not asked or self.pool is not pool:
                raise Stopped
            self._keep_up()
            self.activity = Activity("proposing", done, total, began=began)

        self.activity = Activity("proposing", began=(began := time.time()))
        setup, consensus = self._project.setup, self._project.consensus
        try:
            tools = self._models_for(setup, pool), Watcher(self.warn, see)
            found = proposing.propose(asked, pool.index, consensus, setup.scheme, *tools)
            outcome = asked._replace(found=found)
        except HandfulError as error:  # teaching can go on
            outcome = asked._replace(problem=str(error))
        with self._project.lock:
            if self.proposals is asked:
                self.proposals = outcome
                if asked.since and outcome.found == []:
                    self.dismiss()
        return True

    def _estimate(self) -> bool:
        if not (self.wants_costs and (pool := self.pool) and self.costs is None):
            return False
        self.activity = Activity("estimating")
        self.costs = list(models.with_costs(self._settings, pool.items, pool.index.distinct))
        return True

    def _teach(self) -> bool:
        setup = self._project.setup
        if not ((pool := self.pool) and setup.is_ready):
            return False
        if (learning := self.learning) is None:
            self._load(setup, pool)
            return True
        consensus = self._project.consensus
        return (
            learning.learn(consensus, self.shown)
            or (setup.labelling and learning.is_complete and self._label(learning, pool.index))
            or (learning.is_complete and self._offer(learning))
            or learning.measure()
            or learning.read_ahead(consensus)
        )

    def _load(self, setup: Setup, pool: Pool) -> None:
        self.activity = Activity("loading", began=time.time())
        self._learning, pool.picks = None, []
        learner = Learner(self._models_for(setup, pool), setup, self._file.fields)
        self._learning = Learning(learner, pool, self._reading)
        if any(choice.download_bytes for choice in self.costs or ()):
            self.costs = None

    def _models_for(self, setup: Setup, pool: Pool) -> Models:
        choices, fields = (setup.accurate, setup.columns), self._file.fields
        if self._models is None or self._models[0] != choices:
            self._learning = None
            self._unload()  # frees the last model's memory first
            rows = [as_row(item.texts, fields) for item in pool.items[: SAMPLES[-1]]]
            settings = models.settings_for(setup.accurate, self._settings)
            self._models = choices, Models(settings, rows, self._project.folder, self.warn)
        return self._models[1]

    def _unload(self) -> None:
        if self._models:
            self._models[1].store.close()
        self._models = None

    def _offer(self, learning: Learning) -> bool:
        if is_wanted := self.wants_offers and self.offers is None:
            self.activity = Activity("estimating", began=time.time())
            learning.offer()
        self.wants_offers = False
        return is_wanted

    def _label(self, learning: Learning, index: RowIndex) -> bool:
        with self._project.lock:
            fit, consensus, inputs = self.fit, self._project.consensus, self._inputs()
        if fit is None or fit.taught != consensus.taught:
            return True  # a person was quicker, so learn first
        if self.undivided:  # the model could overrule what is known of these rows
            self._project.change(labelling=False)
            return True
        self._times.clear()
        self.activity = Activity("labelling", 0, index.distinct)
        listener, agreement = Watcher(self.warn, self.progress), self._project.setup.agreement
        learning.offers = None  # their times count rows that are about to be read
        labelled = labelling.label_sheet(
            self._file.path, index, learning.learner, fit, consensus, agreement, listener
        )
        self._project.change(labelling=False, labelled=labelled | {"inputs": inputs})
        self.activity = learning.totals = None
        return True

    def _inputs(self) -> str:
        """A digest of all that the labelled sheet depends on, other than the models."""
        setup, consensus = self._project.setup, self._project.consensus
        reading = [self._file.stamp, repr(self._file.layout), setup.keep_non_answers]
        labels = [
            [(x.key, x.names) for x in rows] for rows in (consensus.taught, consensus.checked)
        ]
        return digest([reading, setup.for_model, labels])

    def _indexing(self, done: int, total: int) -> None:
        if self._is_closing:
            raise Stopped
        self.activity = Activity("opening", done, total)

    def _reading(self, done: int, total: int) -> None:
        learning = self.learning
        if not self._project.setup.labelling:
            self.activity = Activity("reading", done, total)
        elif learning and not learning.is_complete:
            self.activity = Activity("preparing", done, min(total, SAMPLES[-1]))
