"""What a round of teaching changed: the new labels beside those of the run before."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from handful.core.errors import counted
from handful.core.listener import Listener
from handful.jobs.job import Result
from handful.jobs.old_output import OldOutput
from handful.jobs.own_labels import OwnLabels
from handful.tables import Record, receipt
from handful.tables.cells import as_text, is_blank
from handful.tables.formulas import unguarded
from handful.tables.questions import Question

SETTLED = 0.03  # the share of the other rows' labels that a round may change, and count as no help
FEWEST = 10  # new examples, to tell that they did not help


class Round:
    """Show it each row as it is written, with `see`. It keeps a number or two a row."""

    def __init__(self, old: OldOutput, new_examples: int, own: OwnLabels) -> None:
        assert old.table is not None and old.receipt is not None
        self._new_examples, self._own, self._text = new_examples, own, old.receipt.text
        self._before, self._after, self._is_own = array("q"), array("q"), array("b")
        for record in old.table:
            if not is_blank(record.cells.get(old.receipt.confidence)):
                self._before.extend(self._hashes(record, record.cells.get(old.receipt.label)))

    @classmethod
    def since(
        cls,
        output: Path | None,
        examples: Sequence[Path],
        question: Question,
        labelling: receipt.Labelling,
        own: OwnLabels,
    ) -> "Round | None":
        """The run before wrote this output, or the one that the newest examples come from."""
        for path in _earlier_outputs(output, examples, question):
            known = receipt.read_all(path).get(question)
            before = receipt.labellings(path).get(known.label) if known else None
            if before and before.text == labelling.text and before.examples < labelling.examples:
                old = OldOutput(path, question)
                return cls(old, labelling.examples - before.examples, own) if old.table else None
        return None

    def see(self, result: Result, cells: Sequence[Any]) -> None:
        if result.row:
            self._after.extend(self._hashes(result.record, cells[0]))
            self._is_own.append(self._own.has(result.row))

    def report(self, listener: Listener) -> None:
        before, after = (np.reshape(hashes, (-1, 2)).T for hashes in (self._before, self._after))
        compared = np.isin(after[0], before[0])
        changed, others = compared & ~np.isin(after[1], before[1]), np.asarray(self._is_own) == 0
        if not (compared & others).any():
            return
        share = changed[compared & others].mean()
        if share >= SETTLED:
            advice = "More teaching is likely to help."
        elif self._new_examples < FEWEST:
            advice = f"It takes {FEWEST} examples in a round to tell whether more teaching helps."
        else:
            advice = "More teaching is unlikely to help much. Check the labels with --audit 100."
        listener.say(
            f"With {counted(self._new_examples, 'more example')}, "
            f"{counted(int(changed.sum()), 'label')} changed: {(changed & ~others).sum():,} that "
            f"you gave, and {share:.1%} of the model's. {advice}"
        )

    def _hashes(self, record: Record, label: Any) -> Iterable[int]:
        """Of the text, and of the text with its label. They are compared only in this process."""
        text = receipt.text_key(record, self._text)
        return hash(text), hash((text, unguarded(as_text(label))))


def _earlier_outputs(
    output: Path | None, examples: Sequence[Path], question: Question
) -> Iterator[Path]:
    yield from filter(None, [output])
    for path in reversed(examples):
        stem = re.sub(rf"{re.escape(question.infix)}\.review(-\d+)?$", "", path.stem)
        yield path.with_stem(stem)
