"""Decides what the model is shown for each row: which contexts, and how much of the row."""

import warnings
from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import cache, cached_property

from handful.engine import Request
from handful.errors import HandfulWarning
from handful.examples import Context, seeded
from handful.method import Task
from handful.prompt import window
from handful.prompt.template import Row
from handful.scoring.base import Scoring
from handful.selection.base import Selector

MIN_ROOM = 128  # tokens that a shared context leaves for the query and label, window permitting


@dataclass(frozen=True)
class Plan:
    """The contexts that a row is read under, as examples and as text."""

    contexts: list[Context]
    texts: list[str]
    dropped: int  # demonstrations that did not fit


@dataclass(frozen=True)
class Query:
    row: Row  # after any shortening
    plan: Plan
    requests: list[list[Request]]  # for each context
    cut: bool


class Planner:
    def __init__(self, task: Task, selector: Selector, scoring: Scoring) -> None:
        self.task, self.selector, self.scoring = task, selector, scoring

    @property
    def per_query(self) -> bool:
        return self.selector.per_query and self.task.shots > 0

    def query(self, row: Row) -> Query:
        return self.under(self._own_plan(row, frozenset()) if self.per_query else self.shared, row)

    def blind_query(self, row: Row) -> Query:
        """A query whose prompts do not show this row, should it be one of the examples.

        Leaving out the example alone would give its class away through the counts of the
        others. So one example of every class goes with it, the same ones whichever it is.
        """
        copies = self.task.pool.copies(row)
        if not copies or not self.task.shots:
            return self.query(row)
        if self.per_query:
            return self.under(self._own_plan(row, self._one_of_each_class(copies)), row)
        return self.under(self._folds.get(copies[0], self.shared), row)

    def is_shown(self, example: int) -> bool:
        """Whether the shared contexts hold this example or a copy of it."""
        return not self.per_query and example in self._folds

    def warn_of_dropped(self) -> None:
        if not self.per_query and (dropped := self.shared.dropped):
            kept = len(self.shared.contexts[0])
            warnings.warn(
                f"Only {kept} of {kept + dropped} demonstrations fit in the model's window of "
                f"{self.task.prompter.window} tokens beside a query, so {dropped} were dropped.",
                HandfulWarning,
                stacklevel=3,
            )

    def under(self, plan: Plan, row: Row) -> Query:
        """The row under these contexts, shortened if it must be."""
        limit = self.task.prompter.window
        kept = self._bounded(row)
        requests = self._requests(plan, kept)
        if _longest(requests) > limit:
            kept = window.shortened(kept, limit, lambda r: _longest(self._requests(plan, r)))
            requests = self._requests(plan, kept)
        return Query(kept, plan, requests, cut=kept != row)

    @cached_property
    def shared(self) -> Plan:
        """The one plan for all rows, fitted into the window once."""
        ranked = self.selector.rank(self.task, {}, frozenset()) if self.task.shots else []
        return self._largest_plan(ranked, self.task.seed, frozenset(), self._leaves_room)

    def _own_plan(self, row: Row, banned: Set[int]) -> Plan:
        bounded = self._bounded(row)

        def fits(plan: Plan) -> bool:
            return _longest(self._requests(plan, bounded)) <= self.task.prompter.window

        ranked = self.selector.rank(self.task, bounded, banned)
        return self._largest_plan(ranked, (self.task.seed, *row.values()), banned, fits)

    def _largest_plan(
        self,
        ranked: list[int],
        seed: object,
        banned: Set[int],
        fits: Callable[[Plan], bool],
        arrange: bool = True,
    ) -> Plan:
        """The plan with as many of the best-ranked examples as fit."""
        task = self.task

        @cache  # the count that fits has been tried already
        def plan(count: int) -> Plan:
            examples = self.selector.arrange(task, ranked[:count]) if arrange else ranked[:count]
            contexts = self.scoring.contexts(task.pool.context(examples), task.pool, seed, banned)
            return Plan(contexts, [task.render(c) for c in contexts], len(ranked) - count)

        return plan(window.largest_that_fits(len(ranked), lambda count: fits(plan(count))))

    def _leaves_room(self, plan: Plan) -> bool:
        prompter = self.task.prompter
        return max(map(prompter.length, plan.texts)) + self._room <= prompter.window

    @cached_property
    def _room(self) -> int:
        """Tokens for a query half as long again as the longest example, and its label."""
        prompter = self.task.prompter
        longest = max(self.task.pool.rows, key=lambda row: sum(map(len, row.values())))
        needed = window.longest(prompter.requests("", self._bounded(longest)))
        return min(prompter.window // 2, max(MIN_ROOM, needed * 3 // 2))

    @cached_property
    def _folds(self) -> dict[int, Plan]:
        """For each example that the shared contexts show, a plan that does not."""
        pool = self.task.pool
        shown = list(dict.fromkeys(d.example for c in self.shared.contexts for d in c))
        # Taken from the end of the prompt, so that a fold shares its start with the whole.
        waiting = [[i for i in shown if pool.labels[i] == c] for c in range(pool.class_count)]
        spare = [i for i in range(len(pool)) if i not in shown]
        folds: dict[int, Plan] = {}
        while turn := [members.pop() for members in waiting if members]:
            banned = {copy for i in turn for copy in pool.copies(pool.rows[i])}
            plan = self._without(banned, [i for i in spare if i not in banned])
            folds = dict.fromkeys(banned, plan) | folds
        return folds

    def _without(self, banned: Set[int], spare: list[int]) -> Plan:
        """The shared plan with a spare of the same class in each banned demonstration's place.
        Where some class has no spare, they are all dropped."""
        labels = self.task.pool.labels
        shown = [d.example for d in self.shared.contexts[0]]
        by_class: dict[int, list[int]] = {}
        for i in spare:
            by_class.setdefault(labels[i], []).append(i)
        try:
            examples = [by_class[labels[i]].pop() if i in banned else i for i in shown]
        except LookupError:
            examples = [i for i in shown if i not in banned]
        return self._largest_plan(
            examples, self.task.seed, banned, self._leaves_room, arrange=False
        )

    def _one_of_each_class(self, copies: list[int]) -> set[int]:
        pool, rng = self.task.pool, seeded(self.task.seed, "held out", copies[0])
        own = {pool.labels[i] for i in copies}
        return {*copies, *(rng.choice(m) for c, m in enumerate(pool.by_class) if c not in own)}

    def _bounded(self, row: Row) -> Row:
        return window.bounded(row, self.task.prompter.window)

    def _requests(self, plan: Plan, row: Row) -> list[list[Request]]:
        return [self.task.prompter.requests(text, row) for text in plan.texts]


def _longest(requests: list[list[Request]]) -> int:
    return max(map(window.longest, requests))
