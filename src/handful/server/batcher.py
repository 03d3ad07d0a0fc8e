"""Lets concurrent requests share the model's packs.

Whatever arrives while the model is busy goes into the next batch. So there is no timer: a lone
request waits for nothing, and batches grow with the load.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from handful.core.rows import Row
from handful.jobs.labeller import Answer
from handful.server.limits import Limits

BATCH_ROWS = 64  # enough to fill a pack, and few enough that a newcomer soon has its turn


class QueueFull(Exception):
    pass


@dataclass
class _Ticket:
    """One request. Its future is done once it has been answered, has failed or was cancelled."""

    rows: Sequence[Row]
    future: asyncio.Future[list[Answer]]
    answers: list[Answer] = field(default_factory=list)

    def next_rows(self, most: int) -> Sequence[Row]:
        return self.rows[len(self.answers) : len(self.answers) + most]


class _Share(NamedTuple):
    ticket: _Ticket
    rows: Sequence[Row]


class Batcher:
    """Its state belongs to the event loop. Only `answer` runs in a thread, one call at a time."""

    def __init__(self, answer: Callable[[Sequence[Row]], list[Answer]], limits: Limits) -> None:
        self._answer, self._limits = answer, limits
        # Always the same thread, because torch starts a team of its own for each one that calls it.
        self._thread = ThreadPoolExecutor(1, "handful-model")
        self._waiting: deque[_Ticket] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._characters = 0
        self.queued_rows = 0

    async def submit(self, rows: Sequence[Row]) -> list[Answer]:
        """Answer the rows, or raise `QueueFull`. Cancelling this withdraws those still waiting."""
        if not rows:
            return []
        characters = sum(len(text) for row in rows for text in row.values())
        if (
            self.queued_rows + len(rows) > self._limits.queue_rows
            or self._characters + characters > self._limits.queue_characters
        ):
            raise QueueFull
        ticket = _Ticket(rows, asyncio.get_running_loop().create_future())
        self._waiting.append(ticket)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        self.queued_rows += len(rows)
        self._characters += characters
        try:
            return await ticket.future
        finally:
            self.queued_rows -= len(rows)
            self._characters -= characters

    async def _drain(self) -> None:
        while batch := self._next_batch():
            await self._run(batch)
            self._waiting.extend(ticket for ticket, _ in batch)

    def _next_batch(self) -> list[_Share]:
        """An equal share for each request in turn, so that a large one holds up no small one."""
        self._waiting = deque(ticket for ticket in self._waiting if not ticket.future.done())
        tickets = [self._waiting.popleft() for _ in range(min(len(self._waiting), BATCH_ROWS))]
        return [_Share(ticket, ticket.next_rows(BATCH_ROWS // len(tickets))) for ticket in tickets]

    async def _run(self, batch: list[_Share]) -> None:
        rows = [row for share in batch for row in share.rows]
        try:
            answers = await asyncio.wrap_future(self._thread.submit(self._answer, rows))
        except Exception as error:
            if len(batch) == 1:
                _fail(batch[0].ticket, error)
                return
        else:
            _deliver(batch, answers)
            return
        # Nothing tells whose row it was, so each request tries alone and only the culprit fails.
        for share in batch:
            await self._run([share])


def _deliver(batch: list[_Share], answers: list[Answer]) -> None:
    stream = iter(answers)
    for ticket, rows in batch:
        ticket.answers += [next(stream) for _ in rows]
        if len(ticket.answers) == len(ticket.rows) and not ticket.future.done():
            ticket.future.set_result(ticket.answers)


def _fail(ticket: _Ticket, error: Exception) -> None:
    if not ticket.future.done():
        ticket.future.set_exception(error)
