"""Keeping up with people: which rows to read next, when to fit again, and what to ask."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from handful.core.errors import HandfulError
from handful.core.rows import Progress
from handful.shares import Totals
from handful.teach import measuring
from handful.teach.consensus import CodedRow, Consensus
from handful.teach.index import RowIndex
from handful.teach.items import Item
from handful.teach.learner import Fit, Learner

if TYPE_CHECKING:
    from handful.jobs.fast_offers import Offer

POOL_ROWS = 1000  # unanswered rows that the model reads, to pick the next one from
SAMPLES = (4, 64, 256)  # a fit learns from the first so many of them, as soon as they are read
PICKS = 8  # in case people answer faster than the model learns
BATCH_CHARACTERS, BATCH_ROWS = 240, 8  # a new label waits for the batch that is being read
STEP_SECONDS = 0.1  # a step starts no new batch after this
TIMED_ROWS = 32  # that the time for the whole sheet is worked out from
LONG_JOB = 120  # seconds. For a shorter one, no student is offered.


class Pool:
    """The random rows of the sheet that are asked about. Its lists are replaced, never changed."""

    def __init__(self, index: RowIndex, consensus: Consensus) -> None:
        self.index = index
        self.items = index.shuffled(POOL_ROWS + len(consensus.rows))
        self.picks: list[Item] = []  # those that would teach most, once there is a model

    def unanswered(self, consensus: Consensus) -> list[Item]:
        return [item for item in self.items if consensus.can_teach(item.key)]

    def refill(self, consensus: Consensus) -> None:
        if (
            len(self.unanswered(consensus)) < POOL_ROWS / 2
            and len(self.items) < self.index.distinct
        ):
            self.items = self.index.shuffled(POOL_ROWS + len(consensus.rows))


class Learning:
    """For one model and one list of classes.

    `learn`, `measure` and `read_ahead` each do one short step, and return whether they had one to
    do. Another thread may read the attributes meanwhile, as they are replaced and never changed.
    """

    def __init__(self, learner: Learner, pool: Pool, report: Progress) -> None:
        self.learner, self._pool, self._report = learner, pool, report
        self.fits: list[Fit] = []  # at the milestones, and last the one with all the labels
        self.totals: tuple[Fit, Totals | None] | None = None
        self.offers: tuple[Fit, list[Offer]] | None = None

    @property
    def is_complete(self) -> bool:
        """Whether the last fit had the largest sample, and so is final until the next label."""
        return bool(self.fits) and self.fits[-1].sample == len(self._pool.items[: SAMPLES[-1]])

    def learn(self, consensus: Consensus, shown: Sequence[Item]) -> bool:
        """Read the rows that cannot wait, and fit again if there is more to learn from."""
        items, taught = self._pool.items, consensus.taught
        if self._read([*taught, *items[: SAMPLES[0]]]):
            return True
        samples = (items[:size] for size in reversed(SAMPLES))
        sample = next(s for s in samples if all(self.learner.has_read(item.key) for item in s))
        fit = self.fits[-1] if self.fits else None
        if not (fit and fit.taught == taught and fit.sample == len(sample)):
            self._publish(self.learner.fit(taught, sample), consensus)
            return True
        drawn = [row for row in consensus.rows.values() if row.is_check or row.is_conflict]
        if has_read := self._read([*shown, *drawn]):
            self._publish(fit, consensus)
        return has_read

    def measure(self) -> bool:
        """Make what the figures need: fits with fewer labels, and sums over the whole sheet."""
        if not self.is_complete:
            return False
        *earlier, fit = self.fits
        done = {len(other.taught) for other in earlier}
        if missing := [n for n in measuring.milestones(len(fit.taught)) if n not in done]:
            new = self.learner.fit(fit.taught[: missing[-1]], self._pool.items[: fit.sample])
            self.learner.answer(new)
            self.fits = sorted([*self.fits, new], key=lambda other: len(other.taught))
            return True
        if self.totals is None:
            for other in earlier:
                self.learner.answer(other)
            self.totals = fit, measuring.model_totals(self._pool.index, fit)
            return True
        return False

    def offer(self) -> None:
        """Work out the ways to label the whole sheet, with the time of each."""
        from handful.jobs.fast_offers import Offer, offers  # this imports torch

        fit, index = self.fits[-1], self._pool.index
        read = [item for item in self._pool.items if item.key in fit.probabilities]
        pace = self.learner.seconds_a_row(fit, index.shuffled(TIMED_ROWS, backwards=True))
        seconds = pace * max(index.distinct - len(read), 1)  # a row that has been read costs little
        found = [Offer(None, index.distinct, seconds)]
        if seconds > LONG_JOB:
            taught = {row.key for row in fit.taught}
            sample = [item for item in read if item.key not in taught]
            known = self.learner.rows(sample), [fit.probabilities[item.key] for item in sample]
            with suppress(HandfulError):  # the student's encoder may not be at hand
                found = offers(fit.classifier, *known, index.distinct, index.distinct / seconds)
        self.offers = fit, found

    def read_ahead(self, consensus: Consensus) -> bool:
        if has_read := self._read(self._pool.items):
            self._publish(self.fits[-1], consensus)
        return has_read

    def _read(self, items: Iterable[Item | CodedRow]) -> bool:
        has_read, pool = self.learner.has_read, self._pool.items
        unread, until = [x for x in items if not has_read(x.key)], time.monotonic() + STEP_SECONDS
        for batch in _batches(unread):
            self._report(sum(has_read(item.key) for item in pool), len(pool))
            self.learner.read(batch)
            if time.monotonic() > until:
                break
        return bool(unread)

    def _publish(self, fit: Fit, consensus: Consensus) -> None:
        """Answer the rows that this fit has not, and pick the next ones to ask."""
        answers = self.learner.answer(fit)
        self._pool.picks = self.learner.pick(fit, self._pool.unanswered(consensus), PICKS)
        wanted = measuring.milestones(len(fit.taught))
        earlier = (other for other in self.fits if len(other.taught) in wanted)
        still_good = (
            other
            for other in earlier
            if other.sample == fit.sample and other.taught == fit.taught[: len(other.taught)]
        )
        self.fits, self.totals = [*still_good, fit], None
        fit.remember(answers, self._pool.index)


def _batches(items: list[Item | CodedRow]) -> Iterator[list[Item | CodedRow]]:
    batch: list[Item | CodedRow] = []
    for item in items:
        batch.append(item)
        size = sum(len(text) for member in batch for text in member.texts)
        if size >= BATCH_CHARACTERS or len(batch) == BATCH_ROWS:
            yield batch
            batch = []
    if batch:
        yield batch
