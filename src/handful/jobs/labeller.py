"""What a job asks of whoever answers its rows."""

import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from handful.errors import TruncationWarning
from handful.tables.columns import Row
from handful.tables.examples import Label

if TYPE_CHECKING:
    from handful.classifier import FewShotClassifier


class Answer(NamedTuple):
    probabilities: Sequence[float]  # in the order of the labeller's classes
    truncated: bool = False
    extras: Sequence[str] = ()  # in the order of the labeller's extra columns

    @property
    def confidence(self) -> float:
        return max(self.probabilities)

    @property
    def choice(self) -> int:
        return self.probabilities.index(self.confidence)


class Labeller(Protocol):
    """To run on Ray, a labeller must also survive pickling."""

    @property
    def classes(self) -> Sequence[Label]: ...

    @property
    def extra_columns(self) -> Sequence[str]: ...

    def fingerprint(self) -> str:
        """Equal for two labellers only if they give the same answers."""

    def answer(self, rows: Sequence[Row]) -> list[Answer]: ...


Chunk = dict[bytes, Row]  # by each row's key in the checkpoint
Answers = dict[bytes, Answer]


def answer_here(labeller: Labeller, chunks: Iterable[Chunk]) -> Iterator[Answers]:
    """Answer each chunk in this process."""
    for chunk in chunks:
        yield dict(zip(chunk, labeller.answer(list(chunk.values())), strict=True))


@dataclass
class ClassifierLabeller:
    """A fitted classifier as a labeller. An unpickled copy loads on the best device there."""

    classifier: "FewShotClassifier"
    extra_columns: Sequence[str] = ()
    _warm: bool = field(default=False, init=False)

    @property
    def classes(self) -> Sequence[Label]:
        return list(self.classifier.classes_.tolist())

    def fingerprint(self) -> str:
        return self.classifier.fingerprint()

    def answer(self, rows: Sequence[Row]) -> list[Answer]:
        if not self._warm:
            # The first call also computes the shared context, which shifts the rounding of its
            # rows. Spent on a dummy, it leaves a resumed run with the digits of an unbroken one.
            self.classifier.predict_proba([dict.fromkeys(self.classifier.fields_, "a")])
            self._warm = True
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", TruncationWarning)
            probabilities = self.classifier.predict_proba(rows)
        cut: set[int] = set()
        for warning in caught:
            if isinstance(warning.message, TruncationWarning):
                cut.update(warning.message.rows)  # reported at the end, by the user's numbers
            else:
                warnings.warn(warning.message, stacklevel=2)
        return [Answer(row, index in cut) for index, row in enumerate(probabilities.tolist())]

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel as the saved folder's files: they name the model and hold none of its weights."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "classifier")
            self.classifier.save(folder)
            paths = filter(Path.is_file, folder.rglob("*"))
            files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        return _unpack, (files,)


def _unpack(files: dict[str, bytes]) -> ClassifierLabeller:
    from handful.classifier import FewShotClassifier

    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        return ClassifierLabeller(FewShotClassifier.load(folder))
