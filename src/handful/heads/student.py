"""A small classifier that learns a language model's logits by kernel ridge regression.

Two rows are alike if their sentence embeddings are close (a Gaussian kernel), and if they share
words (TF-IDF). Ridge regression gives each row's leave-one-out answer in closed form. Those answers
choose the penalty, calibrate the probabilities, and say how often the student is right.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, log_softmax, softmax
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from handful.core.labels import Kind, Labels
from handful.heads.promise import NEVER, Graded

MIN_ROWS = 10
PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0)
FLOOR = 0.01  # added to the teacher's probabilities, whose smallest are noise on a log scale
PART_ROWS = 3000  # the cost of a fit is cubic, so more rows are split, and the fits averaged

# Saved students depend on these and on `_counts`. To change one, raise the format's version.
WORD_WEIGHT = 0.25
BUCKETS = 2**18
MAX_CHARACTERS = 10_000
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese characters
WORD = rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+|[^\w\s]"


class TrainingRows(NamedTuple):
    texts: Sequence[str]
    vectors: np.ndarray  # [rows, width]
    probabilities: np.ndarray  # [rows, classes]

    def joined(self, more: "TrainingRows") -> "TrainingRows":
        arrays = map(np.vstack, zip(self[1:], more[1:], strict=True))
        return TrainingRows([*self.texts, *more.texts], *arrays)


@dataclass(frozen=True)
class Kernel:
    """How alike a row is to each training row."""

    vectors: np.ndarray  # [training rows, width]
    counts: csr_array  # [training rows, BUCKETS], of hashed words and pairs of words

    def __call__(self, vectors: np.ndarray, counts: csr_array) -> np.ndarray:
        return np.asarray(np.add(*self.terms(vectors, counts)))

    def terms(self, vectors: np.ndarray, counts: csr_array) -> tuple[np.ndarray, np.ndarray]:
        """From the embeddings, and from the words."""
        x, own = self._scaled(vectors), self.own_vectors
        distances = (x * x).sum(axis=1)[:, None] + (own * own).sum(axis=1) - 2 * x @ own.T
        shared_words = (self._tf_idf(counts) @ self.own_words).toarray()
        return np.exp(-distances / 2), WORD_WEIGHT * shared_words

    def _scaled(self, vectors: np.ndarray) -> np.ndarray:
        centre, spread = self.scaling
        return np.asarray((vectors.astype(np.float32) - centre) / spread)

    def _tf_idf(self, counts: csr_array) -> csr_array:
        weighted = counts.astype(np.float32)
        weighted.data = (1 + np.log(weighted.data)) * self.idf[weighted.indices]
        return csr_array(normalize(weighted))

    @cached_property
    def scaling(self) -> tuple[np.ndarray, float]:
        """Encoders differ in where their vectors lie, and in how far they spread."""
        return self.vectors.mean(axis=0), max(float(self.vectors.var(axis=0).sum()) ** 0.5, 1e-3)

    @cached_property
    def idf(self) -> np.ndarray:
        rows_with_word = np.bincount(self.counts.indices, minlength=BUCKETS)
        return np.asarray(1 + np.log((1 + len(self.vectors)) / (1 + rows_with_word)), np.float32)

    @cached_property
    def own_vectors(self) -> np.ndarray:
        return self._scaled(self.vectors)

    @cached_property
    def own_words(self) -> csr_array:
        return self._tf_idf(self.counts).T.tocsr()


@dataclass(frozen=True)
class Student:
    """Rows under `threshold` go back to the teacher. The figures are from held-out rows."""

    kind: Kind
    kernel: Kernel
    weights: np.ndarray  # [training rows, classes]
    intercepts: np.ndarray  # [classes]
    agreement: float  # with the teacher, on the rows that it keeps
    threshold: float = 0.0
    deferred: float = 0.0  # the share of rows that it passes on
    alone: float | None = None  # its agreement if it kept every row
    promised: float | None = None
    rare: np.ndarray | None = None  # [classes]: see `lessons.rare_cuts`

    @property
    def needs_teacher(self) -> bool:
        return self.threshold > 0 or (self.rare is not None and bool(self.rare.min() < NEVER))

    def probabilities(self, texts: Sequence[str], vectors: np.ndarray) -> np.ndarray:
        similarity = self.kernel(vectors, _counts(texts)).astype(float)
        return _probabilities(similarity @ self.weights + self.intercepts, self.kind)

    def parts(self, texts: Sequence[str], vectors: np.ndarray) -> dict[str, np.ndarray]:
        """What adds up to the logits, by name. Each is [rows, classes]."""
        close, words = (
            t.astype(float) @ self.weights for t in self.kernel.terms(vectors, _counts(texts))
        )
        shares = np.tile(self.intercepts, (len(texts), 1))
        return {"sentence embeddings": close, "shared words": words, "class shares": shares}

    def sureness(self, labels: Labels, guesses: np.ndarray) -> np.ndarray:
        """Each row's confidence, or -1 if it may be of a rare class that it is not given."""
        cuts = NEVER if self.rare is None else self.rare
        may_be_rare = ((guesses >= cuts) & ~labels.choose(guesses)).any(axis=-1)
        return np.where(may_be_rare, -1, labels.confidence(guesses))

    def keeps(self, labels: Labels, guesses: np.ndarray) -> np.ndarray:
        return self.sureness(labels, guesses) >= self.threshold

    def graded(self, labels: Labels, guesses: np.ndarray, taught: np.ndarray) -> Graded:
        wrong = (labels.choose(guesses) != labels.choose(taught)).any(axis=1)
        return Graded(self.sureness(labels, guesses), wrong)

    def at(self, threshold: float, held_out: Graded, promised: float | None = None) -> "Student":
        """With this threshold, and the figures that it gives on these rows."""
        kept, right = held_out.sureness >= threshold, ~held_out.wrong
        return replace(
            self,
            threshold=threshold,
            promised=promised,
            agreement=float(right[kept].mean()) if kept.any() else 1.0,
            deferred=1 - float(kept.mean()) if kept.any() else 1.0,
            alone=float(right.mean()) if len(right) else self.alone,
        )


def distil(
    sample: TrainingRows, known: TrainingRows, labels: Labels, defer: float = 0
) -> tuple[Student, np.ndarray]:
    """Learn the teacher's random `sample`, with a threshold that passes on about `defer` of rows.
    Also gives each of its rows' probabilities from a fit without that row.

    `known` are more rows to learn from, such as the examples. They are no part of the figures.
    """
    kind, rows = labels.kind, sample.joined(known)
    kernel = Kernel(rows.vectors.astype(np.float32), _counts(rows.texts))
    logits = _logits(rows.probabilities, kind)
    mean = logits[: len(sample.texts)].mean(axis=0)
    weights, held_out = _fit(kernel, logits - mean)
    held_out = held_out[: len(sample.texts)]
    slope, intercepts = _calibrate(held_out, mean, sample.probabilities, kind)
    guesses = _probabilities(slope * held_out + intercepts, kind)
    student = Student(kind, kernel, slope * weights, intercepts, agreement=0.0)
    graded = student.graded(labels, guesses, sample.probabilities)
    threshold = float(np.quantile(graded.sureness, defer)) if defer else 0.0
    return student.at(threshold, graded), guesses


def _fit(kernel: Kernel, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and each row's answer from a fit without it."""
    count = -(-len(targets) // PART_ROWS)
    parts = [slice(start, None, count) for start in range(count)]
    weights, held_out = np.empty_like(targets), np.empty_like(targets)
    for part in parts:
        gram = kernel(kernel.vectors[part], kernel.counts[part])[:, part]
        weights[part], held_out[part] = _ridge(gram, targets[part])
    for part in parts if count > 1 else ():  # the other parts' fits have not seen these rows
        similarity = kernel(kernel.vectors[part], kernel.counts[part])
        similarity[:, part] = 0
        held_out[part] += similarity @ weights.astype(np.float32)
    return weights / count, held_out / count


def _ridge(gram: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With the penalty that has the least leave-one-out error."""
    values, basis = np.linalg.eigh(gram)
    projected, squares = basis.T @ targets, basis * basis

    def solve(penalty: float) -> tuple[np.ndarray, np.ndarray]:
        weights = basis @ (projected / (values + penalty)[:, None])
        return weights, targets - weights / (squares @ (1 / (values + penalty)))[:, None]

    return min(map(solve, PENALTIES), key=lambda fit: np.square(fit[1] - targets).sum())


def _calibrate(
    held_out: np.ndarray, mean: np.ndarray, taught: np.ndarray, kind: Kind
) -> tuple[float, np.ndarray]:
    """The slope and the intercepts that bring held-out answers closest to the teacher's."""

    def cross_entropy(x: np.ndarray) -> float:
        logits = x[0] * held_out + x[1] * mean + x[2]
        if kind == "multi":
            return float((np.logaddexp(0, logits) - taught * logits).sum(axis=1).mean())
        return float(-(taught * log_softmax(logits, axis=1)).sum(axis=1).mean())

    slope, scale, shift = minimize(cross_entropy, [1, 1, 0], bounds=[(0, 10), (0, 10), (-20, 20)]).x
    return float(slope), scale * mean + shift


def _counts(texts: Sequence[str]) -> csr_array:
    hashing = HashingVectorizer(
        token_pattern=WORD, ngram_range=(1, 2), n_features=BUCKETS, alternate_sign=False, norm=None
    )
    return csr_array(hashing.transform([text[:MAX_CHARACTERS] for text in texts]), dtype=np.int32)


def _logits(probabilities: np.ndarray, kind: Kind) -> np.ndarray:
    against = np.log(1 - probabilities + FLOOR) if kind == "multi" else 0
    return np.asarray(np.log(probabilities + FLOOR) - against)


def _probabilities(logits: np.ndarray, kind: Kind) -> np.ndarray:
    return np.asarray(expit(logits) if kind == "multi" else softmax(logits, axis=1))
