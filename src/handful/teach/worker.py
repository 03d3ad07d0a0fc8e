"""All the slow work of a session, in short steps, so that a new label is heeded within a second.

Each step looks at the project as it is now and does the most urgent thing that is missing. So
nothing is queued, and a restart needs no code of its own. Only the worker uses the model.
"""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from handful.core.errors import HandfulError
from handful.core.feature_store import FeatureStore
from handful.core.hashing import digest
from handful.jobs.listener import Listener
from handful.shares.answers import Totals
from handful.tables import Table, find_fields
from handful.teach import labelling, measuring
from handful.teach.learner import Fit, Learner, Settings, loaded
from handful.teach.models import ACCURATE_MODEL
from handful.teach.project import Label, Project, Setup
from handful.teach.sheet import Entry, Sheet

CANDIDATES = 1000  # unanswered rows that the model reads, to pick the next one from
SAMPLES = (8, 64, 256)  # a fit learns from the first so many of them, as soon as they are read
PICKS = 8
BATCH_CHARACTERS, BATCH_ROWS = 320, 8  # about half a second of the quick model on two cores
STEP_SECONDS = 0.2  # a step starts no new batch after this


class Activity(NamedTuple):
    stage: str  # "opening", "loading", "reading", "labelling" or "writing"
    done: int = 0
    total: int = 0
    seconds_left: float | None = None


class Stopped(Exception):
    """The work under way is no longer wanted."""


class Worker(Listener):
    """One thread calls `step`. Any may read the public attributes, which are replaced whole."""

    def __init__(
        self, source: Path, project: Project, settings: Settings, fields: tuple[str, ...]
    ) -> None:
        self._source, self._project, self._settings, self.fields = source, project, settings, fields
        self.table: Table | None = None
        self.sheet: Sheet | None = None
        self.candidates: list[Entry] = []
        self.shown: Entry | None = None  # the row that the person is being asked
        self.picks: list[Entry] = []
        self.fits: list[Fit] = []  # at the milestones, and last with all the labels
        self.totals: tuple[Fit, Totals | None] | None = None
        self.activity: Activity | None = None
        self.notes: list[str] = []
        self.revision = 0  # rises whenever the figures may have changed
        self.closing = False
        self._store: FeatureStore | None = None
        self._model: tuple[Any, Settings] | None = None
        self._learner: Learner | None = None
        self._earlier: dict[int, Fit] = {}
        self._times: deque[tuple[float, int]] = deque(maxlen=20)

    @property
    def fit(self) -> Fit | None:
        """The latest, unless the classes have changed since."""
        fits, learner = self.fits, self._learner
        is_current = learner and _for_model(learner.setup) == _for_model(self._project.setup)
        return fits[-1] if fits and is_current else None

    @property
    def output(self) -> Path:
        assert self.table is not None
        return self._project.folder / f"labelled{labelling.output_suffix(self.table)}"

    def inputs(self) -> str:
        """A digest of all that the labelled sheet depends on."""
        setup, labels = self._project.setup, self._project.labels
        settings = {k: getattr(v, "name", v) for k, v in self._settings_for(setup).items()}
        about = [self.table and self.table.stamp, _for_model(setup), sorted(settings.items())]
        return digest([about, labels.taught, labels.checked])

    def step(self) -> bool:
        """Do a little, and return whether there was anything to do."""
        setup = self._project.setup
        try:
            with self._project.saving():
                if self._index(setup) or (self.sheet and setup.is_ready and self._teach(setup)):
                    self.revision += 1
                    return True
        except Stopped:
            return not self.closing
        except BaseException:
            self.activity = None
            raise
        self.activity = None
        return False

    def close(self) -> None:
        for part in filter(None, [self.sheet, self._store]):
            part.close()

    def _teach(self, setup: Setup) -> bool:
        return (
            self._load(setup)
            or self._learn()
            or self._label_sheet(setup)
            or self._measure()
            or self._read_ahead()
        )

    def _index(self, setup: Setup) -> bool:
        table, old = self.table, self.sheet
        if not (table and setup.columns):
            return False
        if old and old.table is table and list(old.fields.columns.values()) == setup.columns:
            return False
        self.sheet, self.candidates, self.shown, self._learner = None, [], None, None
        if old:
            old.close()
        fields = find_fields(table, self.fields, setup.columns)
        if list(fields.columns.values()) != setup.columns:
            raise HandfulError(
                f"{table.name} has no column {setup.columns[0]!r} now. Choose another."
            )
        sheet = Sheet(table, fields, self._project.folder, self._indexing)
        if not sheet.count:
            sheet.close()
            raise HandfulError(f"The column {setup.columns[0]!r} has no text. Choose another.")
        self.candidates = sheet.to_teach(CANDIDATES + len(self._project.labels.by_key))
        self.picks, self.fits, self.sheet = [], [], sheet
        return True

    def _load(self, setup: Setup) -> bool:
        if self._learner and _for_model(self._learner.setup) == _for_model(setup):
            return False
        self.activity, self._learner = Activity("loading"), None
        self.picks, self.fits, self._earlier = [], [], {}
        if self._model is None or self._model[0] != (setup.accurate, setup.columns):
            self._model = None  # frees the last one's memory first
            rows = [dict(zip(self.fields, e.texts, strict=True)) for e in self._sample(SAMPLES[-1])]
            settings = loaded(self._settings_for(setup), rows, self.warn)
            self._model = (setup.accurate, setup.columns), settings
        self._store = self._store or FeatureStore(self._project.folder / "features.sqlite")
        self._learner = Learner(self._model[1], setup, self.fields, self._store)
        return True

    def _learn(self) -> bool:
        """Read the rows that cannot wait, and fit again if there is more to learn from."""
        assert self._learner is not None
        learner, labels = self._learner, self._project.labels
        if self._read([*labels.taught, *self._sample(SAMPLES[0])]):
            return True
        sizes = (n for n in SAMPLES if all(e.key in learner.features for e in self._sample(n)))
        sample, fit = self._sample(max(sizes)), self.fit
        if not (fit and fit.taught == labels.taught and fit.sample == len(sample)):
            self._publish(learner.fit(labels.taught, sample))
            return True
        if self._read(
            [*filter(None, [self.shown]), *(x for x in labels.by_key.values() if x.is_check)]
        ):
            self._publish(fit)
            return True
        return False

    def _read_ahead(self) -> bool:
        assert self.sheet is not None
        answered = self._project.labels.by_key
        unanswered = sum(entry.key not in answered for entry in self.candidates)
        if unanswered < CANDIDATES / 2 and len(self.candidates) < self.sheet.distinct:
            self.candidates = self.sheet.to_teach(CANDIDATES + len(answered))
        if has_read := self._read(self.candidates):
            self._publish(self.fits[-1])
        return has_read

    def _read(self, entries: Iterable[Entry | Label]) -> bool:
        assert self._learner is not None
        features, until = self._learner.features, time.monotonic() + STEP_SECONDS
        unread = [entry for entry in entries if entry.key not in features]
        for batch in _batches(unread):
            if not self._is_labelling():
                done = sum(entry.key in features for entry in self.candidates)
                self.activity = Activity("reading", done, len(self.candidates))
            self._learner.read(batch)
            if time.monotonic() > until:
                break
        return bool(unread)

    def _publish(self, fit: Fit) -> None:
        """Answer the rows that this fit has not, and pick the next ones to ask."""
        assert self._learner is not None and self.sheet is not None
        keys, answered = self._learner.answer(fit), self._project.labels.by_key
        waiting = [entry for entry in self.candidates if entry.key not in answered]
        self.picks = self._learner.pick(fit, waiting, PICKS)
        if fit is not self.fit:
            self.fits = [*self._kept_milestones(fit), fit]
        found = [fit.probabilities[key] for key in keys]
        guesses = zip(keys, map(fit.guess, found), found, strict=True)
        self.sheet.remember(fit.fingerprint, fit.classes, guesses)
        self.totals = None
        self.revision += 1

    def _measure(self) -> bool:
        assert self._learner is not None and self.sheet is not None
        *_, fit = self.fits
        if not self._has_whole_sample(fit):
            return False
        kept = self._kept_milestones(fit)
        done = {len(earlier.taught) for earlier in kept}
        if missing := [n for n in measuring.milestones(len(fit.taught)) if n not in done]:
            new = self._learner.fit(fit.taught[: missing[-1]], self._sample(fit.sample))
            self._earlier = {len(earlier.taught): earlier for earlier in [*kept, new]}
            self._learner.answer(new)
            self.fits = [*self._kept_milestones(fit), fit]
            return True
        for earlier in kept:
            self._learner.answer(earlier)
        if self.totals is None:
            self.totals = fit, measuring.model_totals(self.sheet, fit)
            self.revision += 1
        return False

    def _kept_milestones(self, fit: Fit) -> list[Fit]:
        found = (self._earlier.get(count) for count in measuring.milestones(len(fit.taught)))
        return [f for f in found if f and f.taught == fit.taught[: len(f.taught)]]

    def _label_sheet(self, setup: Setup) -> bool:
        assert self.sheet is not None
        with self._project.lock:
            fit, labels, inputs = self.fit, self._project.labels, self.inputs()
        if not (setup.labelling and fit and self._has_whole_sample(fit)):
            return False
        if fit.taught != labels.taught:
            return True
        if self.sheet.table.was_edited():
            raise self.sheet.table.file.error("it has changed since it was opened. Try again.")
        self._times.clear()
        self.activity, self.totals = Activity("labelling", 0, self.sheet.distinct), None
        try:
            tally = labelling.label_sheet(
                self._source, self.output, self.sheet, fit, labels.checked, self
            )
        finally:
            self.activity, self.totals = None, None
        labelled = {"inputs": inputs, "counts": tally.labels.most_common(), "own": tally.own}
        self._project.change(labelling=False, labelled=labelled)
        return True

    def progress(self, stage: str, done: int, total: int, unit: str = "rows") -> None:
        """Called by `label_file` between chunks. New labels are learned from here meanwhile."""
        if self.closing or not self._project.setup.labelling or self.fit is None:
            raise Stopped
        self._times.append((time.monotonic(), done))
        (began, first), (now, _) = self._times[0], self._times[-1]
        left = (now - began) / (done - first) * (total - done) if len(self._times) > 2 else None
        self.activity = Activity("labelling" if done < total else "writing", done, total, left)
        for _ in range(2):  # read, then fit
            self._learn()

    def warn(self, message: str) -> None:
        self.notes = list(dict.fromkeys([*self.notes, message]))

    def _indexing(self, done: int, total: int) -> None:
        if self.closing:
            raise Stopped
        self.activity = Activity("opening", done, total)

    def _is_labelling(self) -> bool:
        return self.activity is not None and self.activity.stage in ("labelling", "writing")

    def _sample(self, size: int) -> list[Entry]:
        return self.candidates[:size]

    def _has_whole_sample(self, fit: Fit) -> bool:
        return fit.sample == len(self._sample(SAMPLES[-1]))

    def _settings_for(self, setup: Setup) -> Settings:
        return {"model": ACCURATE_MODEL, **self._settings} if setup.accurate else self._settings


def _for_model(setup: Setup) -> list[Any]:
    """The parts of the setup that decide the model's answers."""
    return [setup.columns, setup.scheme.arguments, setup.accurate, setup.prompt_classes]


def _batches(entries: list[Entry | Label]) -> Iterator[list[Entry | Label]]:
    batch: list[Entry | Label] = []
    for entry in entries:
        batch.append(entry)
        size = sum(len(text) for member in batch for text in member.texts)
        if size >= BATCH_CHARACTERS or len(batch) == BATCH_ROWS:
            yield batch
            batch = []
    if batch:
        yield batch
