"""Keeping up with a person: which rows to read next, when to fit again, and what to ask."""

import time
from collections.abc import Iterable, Iterator

from handful.core.rows import Progress
from handful.shares.answers import Totals
from handful.teach import measuring
from handful.teach.learner import Fit, Learner
from handful.teach.project import Label, Labels
from handful.teach.sheet import Entry, Sheet

CANDIDATES = 1000  # unanswered rows that the model reads, to pick the next one from
SAMPLES = (8, 64, 256)  # a fit learns from the first so many of them, as soon as they are read
PICKS = 8  # in case the person answers faster than the model learns
BATCH_CHARACTERS, BATCH_ROWS = 240, 8  # a new label waits for the batch that is being read
STEP_SECONDS = 0.1  # a step starts no new batch after this


def candidates(sheet: Sheet, labels: Labels) -> list[Entry]:
    return sheet.to_teach(CANDIDATES + len(labels.by_key))


class Learning:
    """For one model and one list of classes.

    `learn`, `measure` and `read_ahead` each do one short step, and return whether they had one to
    do. Another thread may read the attributes meanwhile, as they are replaced and never changed.
    """

    def __init__(self, learner: Learner, sheet: Sheet, rows: list[Entry], report: Progress) -> None:
        self.learner, self._sheet, self._report = learner, sheet, report
        self.candidates = rows
        self.picks: list[Entry] = []  # the candidates that would teach most
        self.fits: list[Fit] = []  # at the milestones, and last the one with all the labels
        self.totals: tuple[Fit, Totals | None] | None = None

    @property
    def is_complete(self) -> bool:
        """Whether the last fit had the largest sample, and so is final until the next label."""
        return bool(self.fits) and self.fits[-1].sample == len(self.candidates[: SAMPLES[-1]])

    def learn(self, labels: Labels, shown: Entry | None) -> bool:
        """Read the rows that cannot wait, and fit again if there is more to learn from."""
        if self._read([*labels.taught, *self.candidates[: SAMPLES[0]]]):
            return True
        samples = (self.candidates[:size] for size in reversed(SAMPLES))
        sample = next(s for s in samples if all(e.key in self.learner.features for e in s))
        fit = self.fits[-1] if self.fits else None
        if not (fit and fit.taught == labels.taught and fit.sample == len(sample)):
            self._publish(self.learner.fit(labels.taught, sample), labels)
            return True
        checks = [label for label in labels.by_key.values() if label.is_check]
        if has_read := self._read([shown, *checks] if shown else checks):
            self._publish(fit, labels)
        return has_read

    def measure(self) -> bool:
        """Make what the figures need: fits with fewer labels, and sums over the whole sheet."""
        if not self.is_complete:
            return False
        *earlier, fit = self.fits
        done = {len(other.taught) for other in earlier}
        if missing := [n for n in measuring.milestones(len(fit.taught)) if n not in done]:
            new = self.learner.fit(fit.taught[: missing[-1]], self.candidates[: fit.sample])
            self.learner.answer(new)
            self.fits = sorted([*self.fits, new], key=lambda other: len(other.taught))
            return True
        if self.totals is None:
            for other in earlier:
                self.learner.answer(other)
            self.totals = fit, measuring.model_totals(self._sheet, fit)
            return True
        return False

    def read_ahead(self, labels: Labels) -> bool:
        is_running_out = len(self._unanswered(labels)) < CANDIDATES / 2
        if is_running_out and len(self.candidates) < self._sheet.distinct:
            self.candidates = candidates(self._sheet, labels)
        if has_read := self._read(self.candidates):
            self._publish(self.fits[-1], labels)
        return has_read

    def _read(self, entries: Iterable[Entry | Label]) -> bool:
        features, until = self.learner.features, time.monotonic() + STEP_SECONDS
        unread = [entry for entry in entries if entry.key not in features]
        for batch in _batches(unread):
            self._report(sum(e.key in features for e in self.candidates), len(self.candidates))
            self.learner.read(batch)
            if time.monotonic() > until:
                break
        return bool(unread)

    def _publish(self, fit: Fit, labels: Labels) -> None:
        """Answer the rows that this fit has not, and pick the next ones to ask."""
        keys = self.learner.answer(fit)
        self.picks = self.learner.pick(fit, self._unanswered(labels), PICKS)
        wanted = measuring.milestones(len(fit.taught))
        earlier = (other for other in self.fits if len(other.taught) in wanted)
        still_good = (
            other
            for other in earlier
            if other.sample == fit.sample and other.taught == fit.taught[: len(other.taught)]
        )
        self.fits, self.totals = [*still_good, fit], None
        fit.remember(self._sheet, keys, [fit.probabilities[key] for key in keys])

    def _unanswered(self, labels: Labels) -> list[Entry]:
        return [entry for entry in self.candidates if entry.key not in labels.by_key]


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
