"""Which row each tab is asked, and the rules by which it answers, undoes and redoes.

A tab keeps its row until it answers. An answer names the version of the label that it replaces, so
it never replaces one that its coder has not seen.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Literal, NamedTuple

from handful.core.errors import HandfulError
from handful.tables.cells import well_formed
from handful.teach.browsing import Listing
from handful.teach.consensus import Coding, Consensus, Manner, Purpose
from handful.teach.index import RowIndex
from handful.teach.items import Item
from handful.teach.project import Project
from handful.teach.sample import Drawn, drawn_from
from handful.teach.worker import Worker

Step = Literal["teach", "check", "settle"]
Outcome = Literal["saved", "undone", "redone"]

HOLD_SECONDS = 180  # after a tab was last heard from, its row may go to another
MAX_CODER = 60  # characters


class Question(NamedTuple):
    item: Item
    version: int
    is_blind: bool = False
    turn: int = 0  # differs each time that a row is asked


class Given(NamedTuple):
    """An answer as its tab remembers it."""

    coding: Coding
    question: Question
    step: Step | None  # None for a row that the person chose


@dataclass(eq=False)
class Tab:
    """One page in a browser, or one program."""

    coder: str = ""
    step: Step | None = None  # that the page shows
    questions: dict[Step, Question] = field(default_factory=dict)
    done: list[Given] = field(default_factory=list)
    undone: list[Given] = field(default_factory=list)
    last: tuple[Outcome, Given] | None = None
    put_off: list[str] = field(default_factory=list)  # the keys of conflicts
    search: tuple[object, Listing] | None = None  # its last, and what that was made from
    heard: float = field(default_factory=time.monotonic)


def coder_name(name: str) -> str:
    if len(name := " ".join(well_formed(name).split())) > MAX_CODER:
        raise HandfulError(f"A coder's name can have {MAX_CODER} characters. Shorten it.")
    return name


class Desk:
    """Hands rows to tabs, and takes their answers."""

    def __init__(self, project: Project, worker: Worker) -> None:
        self._project, self._worker = project, worker
        self._tabs: dict[str, Tab] = {}
        self._drawn: tuple[RowIndex, Consensus, Drawn] | None = None
        self._turns = count(1)

    def tab(self, name: str, coder: str = "") -> Tab:
        """The tab of this name. A coder's name is the same in any case."""
        with self._project.lock:
            if name not in self._tabs:
                coder = coder_name(coder)
                known = [*self._project.consensus.coders, *(t.coder for t in self._tabs.values())]
                alike = (other for other in known if other.casefold() == coder.casefold())
                self._tabs[name] = Tab(next(alike, coder))
            self._tabs[name].heard = time.monotonic()
            return self._tabs[name]

    def go_to(self, tab: Tab, step: Step | None) -> None:
        """The tab lets go of its row."""
        with self._project.lock:
            tab.step, tab.questions = step, {}
            self._tell_worker()

    def withdraw_rows(self) -> None:
        """From every tab, since the file is now read in another way."""
        with self._project.lock:
            for tab in self._tabs.values():
                self.go_to(tab, tab.step)
                if not self._project.consensus.codings:  # its answers may be for another column
                    tab.done, tab.undone, tab.last = [], [], None
        self._worker.wake(retry=True)

    def overlap(self, coder: str) -> float:
        """The share of this coder's rows that two people label. One who works alone has none."""
        is_team = coder or any(self._project.consensus.coders)
        return self._project.setup.overlap if is_team else 0.0

    def hidden_from(self, coder: str) -> set[str]:
        """The keys of the rows whose labels this coder must not see, as they may yet be asked."""
        rows = self._project.consensus.rows.values() if self.overlap(coder) else ()
        return {row.key for row in rows if row.awaits(coder)}

    def drawn(self) -> Drawn:
        """The random sample so far."""
        index, consensus, known = self._worker.index, self._project.consensus, self._drawn
        if index is None:
            return Drawn([], 0, [])
        if not (known and known[0] is index and known[1] is consensus):
            self._drawn = known = index, consensus, drawn_from(index.drawn(), consensus)
        return known[2]

    def question(self, tab: Tab, step: Step) -> Question | None:
        """It stays the same until the tab answers it."""
        with self._project.lock:
            if step not in tab.questions and (found := self._choose(tab, step)):
                self._ask(tab, step, *found)
            return tab.questions.get(step)

    def answer(
        self,
        tab: Tab,
        key: str,
        names: Sequence[str] | None,
        step: Step | None = None,
        version: int | None = None,
    ) -> None:
        """Answer the tab's question in that step, or with no step any row. None skips it."""
        with self._project.lock:
            question = self._question_about(tab, key, step)
            version = question.version if version is None else version
            if version != self._version(tab, key, step):
                self._release(tab, key)
                raise HandfulError(
                    f"{excerpt(question.item)} was answered in another tab meanwhile. That answer "
                    "stands, and this one was not saved. You can change it under Rows."
                )
            if step == "settle" and names is None:
                tab.put_off.append(key)
                self._release(tab, key)
            else:
                [coding] = self._project.add([self._coding(tab, question, names, step)])
                tab.done.append(self._note(tab, "saved", Given(coding, question, step)))
                tab.undone = []

    def settle(self, tab: Tab, key: str, names: Sequence[str]) -> None:
        """Settle this row, whichever the tab was asked."""
        with self._project.lock:
            self._ask(tab, "settle", self._question_about(tab, key, None).item, False)
            self.answer(tab, key, names, "settle")

    def undo(self, tab: Tab) -> None:
        """Take back the tab's last answer. If the row was asked, it is asked again."""
        with self._project.lock:
            if not tab.done:
                raise HandfulError("There is no answer to undo in this tab.")
            coding, (item, _, is_blind, _), step = tab.done[-1]
            self._require_last(tab.done, self._version(tab, item.key) == coding.id)
            self._project.undo(coding)
            tab.undone.append(self._note(tab, "undone", tab.done.pop()))
            if step and tab.step in (step, None):
                self._ask(tab, step, item, is_blind)

    def redo(self, tab: Tab) -> None:
        with self._project.lock:
            if not tab.undone:
                raise HandfulError("There is no answer to redo in this tab.")
            coding, (item, version, _, _), step = tab.undone[-1]
            self._require_last(tab.undone, self._version(tab, item.key, step) == version)
            self._project.redo(coding)
            tab.done.append(self._note(tab, "redone", tab.undone.pop()))

    def locate(self, key: str) -> Item | None:
        """The row of the sheet, or else one that has an answer."""
        index, row = self._worker.index, self._project.consensus.rows.get(key)
        return (index and index.find(key)) or (Item(key, row.texts) if row else None)

    def _choose(self, tab: Tab, step: Step) -> tuple[Item, bool] | None:
        """The first row that no other tab has, or failing that the first of all."""
        alive = time.monotonic() - HOLD_SECONDS
        others = [
            other for other in self._tabs.values() if other is not tab and other.heard > alive
        ]
        held = [(o.coder, q) for o in others for q in o.questions.values()]
        taken = {question.item.key for _, question in held}
        shared = {q.item.key for coder, q in held if q.is_blind and coder != tab.coder}
        first = None
        for key, is_blind in self._offers(tab, step):
            first = first or (key, is_blind)
            if key not in taken or (step == "teach" and is_blind and key in shared):
                first = key, is_blind
                break
        item = self.locate(first[0]) if first else None
        return (item, first[1]) if item and first else None

    def _offers(self, tab: Tab, step: Step) -> Iterator[tuple[str, bool]]:
        """The keys of the rows that the tab could be asked, best first, and whether blind."""
        consensus, pool = self._project.consensus, self._worker.pool
        if step == "settle":
            put_off = {key: turn for turn, key in enumerate(tab.put_off)}
            keys = (row.key for row in consensus.conflicts)
            yield from ((key, False) for key in sorted(keys, key=lambda k: put_off.get(k, -1)))
        if step == "settle" or pool is None:
            return
        if step == "teach":  # a checked row is asked blind, as it was the first time
            yield from ((row.key, row.is_check) for row in self._worker.undivided)
        overlap, rows = self.overlap(tab.coder), consensus.rows.values()
        seconds: Iterable[str] = (
            row.key
            for row in (rows if overlap else ())
            if row.is_check == (step == "check") and row.awaits(tab.coder)
        )
        if overlap and self._is_due(tab.coder, step, overlap):
            if step == "teach":  # from the far end of the order, where the model does not pick
                spare = pool.index.shuffled(len(consensus.rows) + len(self._tabs), backwards=True)
                seconds = chain(seconds, (x.key for x in spare if x.key not in consensus.rows))
            yield from ((key, True) for key in seconds)
        if step == "check":
            yield from ((key, True) for key in self.drawn().waiting)
        else:
            pool.refill(consensus)
            items = [*pool.picks, *pool.items]
            yield from ((item.key, False) for item in items if consensus.can_teach(item.key))
        yield from ((key, True) for key in seconds)

    def _is_due(self, coder: str, step: Step, overlap: float) -> bool:
        """Whether the coder's next row is one of those that two people label."""
        done = sum(c.coder == coder and c.purpose == step for c in self._project.consensus.codings)
        return int((done + 1) * overlap + 1e-9) > int(done * overlap + 1e-9)

    def _ask(self, tab: Tab, step: Step, item: Item, is_blind: bool) -> None:
        version = self._version(tab, item.key, step)
        tab.questions[step] = Question(item, version, is_blind, next(self._turns))
        self._tell_worker()

    def _note(self, tab: Tab, outcome: Outcome, given: Given) -> Given:
        tab.last = outcome, given
        self._release(tab, given.question.item.key)
        return given

    def _require_last(self, answers: list[Given], is_unchanged: bool) -> None:
        """The last answer is forgotten if another tab has answered its row since."""
        if not is_unchanged:
            row = excerpt(answers.pop().question.item)
            raise HandfulError(f"{row} has a later answer, from another tab. That one stands.")

    def _release(self, tab: Tab, key: str) -> None:
        tab.questions = {step: q for step, q in tab.questions.items() if q.item.key != key}
        self._tell_worker()

    def _tell_worker(self) -> None:
        asked = (tab.questions.get("teach") for tab in self._tabs.values())
        self._worker.shown = [question.item for question in asked if question]
        self._worker.wake()

    def _question_about(self, tab: Tab, key: str, step: Step | None) -> Question:
        if step is None:
            if not (item := self.locate(key)):
                raise HandfulError("The sheet has no such row. It may have been edited.")
            return Question(item, self._version(tab, key))
        question = tab.questions.get(step)
        if question is None or question.item.key != key:
            which = "the next of the random sample" if step == "check" else "the one that is asked"
            raise HandfulError(f"That row is not {which}, so the answer was not saved.")
        return question

    def _coding(
        self, tab: Tab, question: Question, names: Sequence[str] | None, step: Step | None
    ) -> Coding:
        row = self._project.consensus.rows.get(question.item.key)
        ids = None if names is None else self._project.setup.scheme.ids(names)
        purpose: Purpose = "check" if step == "check" or (row and row.is_check) else "teach"
        manner: Manner = "plain"
        if step == "settle":
            manner = "settlement"
        elif question.is_blind:
            manner = "blind"
        elif step is None and names is None and row and row.votes:
            manner = "removal"
        return Coding(question.item.texts, purpose, ids, tab.coder, manner)

    def _version(self, tab: Tab, key: str, step: Step | None = None) -> int:
        return self._project.consensus.version(key, None if step == "settle" else tab.coder)


def excerpt(item: Item) -> str:
    """The start of a row, in quotation marks."""
    text = " ".join(" ".join(item.texts).split())
    return f"“{text[:60]}{'…' if len(text) > 60 else ''}”"
