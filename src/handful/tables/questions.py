"""The columns that answer one question about a sheet. An output may hold several questions."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from handful.core.errors import HandfulError
from handful.tables.names import (
    ANSWERED_BY,
    CONFIDENCE,
    DISSENT,
    PARENT,
    PARENT_CONFIDENCE,
    PREDICTED,
    SOURCE,
)

LONGEST = 60  # characters of a name
_SHORTER = {PREDICTED: "", PARENT: "_parent", SOURCE: "_source"}
_USUAL = PREDICTED, CONFIDENCE, PARENT, PARENT_CONFIDENCE, SOURCE, DISSENT, ANSWERED_BY
_USUAL_WITH_WHY = (*_USUAL, "runner_up", "nearest_example")


@dataclass(frozen=True)
class Question:
    name: str | None = None  # as given to --name

    @classmethod
    def named(cls, name: str | None) -> "Question":
        """From a name that a user typed."""
        if name is None or name == PREDICTED:
            return cls()
        if not (name.isprintable() and re.match(r"\w", name) and len(name) <= LONGEST):
            raise HandfulError(
                f"--name {name!r:.80} cannot head a column. Start it with a letter or a digit, "
                f"and keep it to {LONGEST} characters."
            )
        return cls(name.strip())

    def column(self, usual: str) -> str:
        """This question's name for a column, such as `topic_confidence` for `confidence`."""
        return usual if self.name is None else self.name + _SHORTER.get(usual, f"_{usual}")

    def owns(self, column: str) -> bool:
        """Whether a column is named as one of its own."""
        names = set(map(self.column, _USUAL_WITH_WHY))
        return bool({column, _unnumbered(column)} & names) or column.startswith(self.column("p_"))

    @property
    def infix(self) -> str:
        """What it adds to the names of files, as in out.topic.review.csv."""
        return "" if self.name is None else "." + re.sub(r"[^\w-]+", "_", self.name)


UNNAMED = Question()


def questions_in(columns: Collection[str]) -> list[Question]:
    """Those that have a column of labels and one of confidences, in the order of the latter."""
    present = {*columns, *map(_unnumbered, columns)}
    confidences = (re.fullmatch(rf"(?:(.+)_)?{CONFIDENCE}(_\d+)?", name) for name in columns)
    found = [Question(match[1]) for match in confidences if match]
    found = [question for question in found if question.column(PREDICTED) in present]
    of_parents = {q.column(PARENT_CONFIDENCE) for q in found if q.column(PARENT) in present}
    return [q for q in dict.fromkeys(found) if q.column(CONFIDENCE) not in of_parents]


def _unnumbered(column: str) -> str:
    """Without the number that is added where a name was taken."""
    return re.sub(r"_\d+$", "", column)
