"""Which columns of an output hold the answers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from handful.tables import Table
from handful.tables.names import CONFIDENCE, PREDICTED, SOURCE


@dataclass(frozen=True)
class AnswerColumns:
    predicted: str
    confidence: str
    source: str | None
    probabilities: dict[str, str]  # by class; empty if the output has none

    @classmethod
    def of(cls, table: Table) -> "AnswerColumns":
        """If an output was labelled again, the latest answers are in the last such columns."""
        names = list(table.columns)
        predicted, confidence = named(PREDICTED, names), named(CONFIDENCE, names)
        if not (predicted and confidence):
            raise table.file.error(
                f"there is no column {CONFIDENCE if predicted else PREDICTED!r}. "
                "Give the file that `handful label` wrote, with the columns that it added."
            )
        start = names.index(predicted[-1])
        own, added = names[:start], names[start:]
        probabilities = {_class_of(name, own): name for name in added if name.startswith("p_")}
        source = next(iter(named(SOURCE, added)), None)
        return cls(predicted[-1], confidence[-1], source, probabilities)


def named(usual: str, names: Iterable[str]) -> list[str]:
    """The columns of that name, or with a number added because the name was taken."""
    return [name for name in names if re.fullmatch(rf"{usual}(_\d+)?", name, re.IGNORECASE)]


def _class_of(column: str, taken: list[str]) -> str:
    usual = re.sub(r"_\d+$", "", column)
    return (usual if usual in taken else column).removeprefix("p_")
