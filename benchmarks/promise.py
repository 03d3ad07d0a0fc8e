"""How often a student keeps its promise, and which student passes on least.

    python benchmarks/promise.py kept
    python benchmarks/promise.py rare
    python benchmarks/promise.py students

Each task's teacher is read once, and its answers are kept on disk. The rest is arithmetic on them,
with the package's own lessons and check. Any teacher shows whether the promise holds, so these are
cheap ones: the sentence encoder alone, and on trec the language model beside it.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import DATA, Results, draw, read
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import rbf_kernel

from handful.core.labels import Labels
from handful.heads import SAMPLE
from handful.heads.lessons import Lessons, checked_for_reuse, learn
from handful.heads.promise import LATER_ROWS, Graded, Promise
from handful.heads.student import FLOOR, WORD, WORD_WEIGHT, TrainingRows, _calibrate, _ridge

TASKS = "trec", "hwu64", "cr", "banking77", "sms_spam", "twitter_complaints"
ENCODERS = {"e5": "intfloat/e5-small-v2", "mini": "sentence-transformers/all-MiniLM-L6-v2"}
AGREEMENTS = 0.9, 0.95, 0.98
CHECKS = 200  # random samples, for each student
LABELS = Labels([], [])


def read_teacher(data: Path, task: str, path: Path) -> None:
    """The sheet's rows come first in each array, and then the examples and the classes' names."""
    from handful import FewShotClassifier
    from handful.backends.encoder import shared_encoder
    from handful.student import known_rows, texts_of

    train, test = read(data, task, "train"), read(data, task, "test")
    examples, truth = (
        draw(train, 8, 0),
        dict(zip(train[0] + test[0], train[1] + test[1], strict=True)),
    )
    texts = [text for text in truth if text not in examples[0]]
    texts = random.Random(0).sample(texts, min(8000 if task == "banking77" else 4000, len(texts)))
    models: dict[str, Any] = {} if task == "trec" else {"model": None}
    teacher = FewShotClassifier(**models, entailment=None, dtype="int8")
    teacher.fit(*examples, unlabelled=texts[:500])
    rows = [row for text in texts if teacher.reads(row := {"text": text})]
    encoders = {key: shared_encoder(name, "cpu", None, "int8") for key, name in ENCODERS.items()}
    known = known_rows(teacher, encoders["e5"])
    shown = [*texts_of(teacher, rows), *known.texts]
    np.savez(
        path,
        texts=shown,
        probabilities=np.vstack([teacher.predict_proba(rows), known.probabilities]),
        truth=[teacher.classes_.tolist().index(truth[row["text"]]) for row in rows],
        **{key: encoder.embed(shown) for key, encoder in encoders.items()},
    )


class Sheet:
    """Some of a task's rows, in a random order. The last `later` are a later sheet."""

    def __init__(self, arrays: dict[str, np.ndarray], order: np.ndarray, later: int) -> None:
        texts, vectors, taught = (arrays[name] for name in ("texts", "e5", "probabilities"))
        known = slice(len(arrays["truth"]), None)
        self.known = TrainingRows(texts[known].tolist(), vectors[known], taught[known])
        self.texts, self.vectors, self.taught = texts[order].tolist(), vectors[order], taught[order]
        self.truth, self.rows = arrays["truth"][order], len(order) - later
        self._vector_of = dict(zip(self.texts, self.vectors, strict=True))

    def lessons(self, promise: Promise) -> tuple[Lessons, np.ndarray]:
        """And the student's guesses for every row."""

        def embed(texts: Any) -> np.ndarray:
            return np.array([self._vector_of[text] for text in texts])

        offered = self.texts[: (self.rows + 1) // 2 if promise.reused else self.rows]
        found = learn(offered, embed, self.taught.__getitem__, self.known, LABELS, promise, SAMPLE)
        return found, found.student.probabilities(self.texts, self.vectors)


def job_draws(sheet: Sheet, agreement: float, rng: random.Random) -> Iterator[dict[str, float]]:
    """As `label --fast`: the teacher's answers stand for the rows that it taught and checked."""
    lessons, guesses = sheet.lessons(promise := Promise(agreement, sheet.rows))
    graded = lessons.student.graded(LABELS, guesses, sheet.taught)
    untaught = sorted(set(range(sheet.rows)) - set(lessons.taught))
    allowed, own = promise.allowed(lessons.check_size, len(untaught)), slice(sheet.rows)
    for _ in range(CHECKS):
        check = rng.sample(untaught, lessons.check_size)
        kept = graded.sureness >= graded.take(np.array(check)).threshold(allowed)
        kept[[*lessons.taught, *check]] = False
        labels = np.where(kept, guesses.argmax(axis=1), sheet.taught.argmax(axis=1))
        yield {
            "job": 1 - (kept & graded.wrong)[own].mean(),
            "job_by_teacher": 1 - kept[own].mean(),
            "job_accuracy": (labels == sheet.truth)[own].mean(),
            "teacher_accuracy": (sheet.taught.argmax(axis=1) == sheet.truth)[own].mean(),
        }


def reuse_draws(sheet: Sheet, agreement: float, rng: random.Random) -> Iterator[dict[str, float]]:
    """As `StudentClassifier.fit`."""
    lessons, guesses = sheet.lessons(promise := Promise(agreement, sheet.rows, reused=True))
    graded = lessons.student.graded(LABELS, guesses, sheet.taught)
    for _ in range(CHECKS):  # the rows that it has not seen are dealt anew between the two sheets
        unseen = range(lessons.seen, len(guesses))
        order = np.array([*range(lessons.seen), *rng.sample(unseen, len(unseen))])
        guess, ask = guesses[order].__getitem__, sheet.taught[order].__getitem__
        student = checked_for_reuse(lessons, guess, ask, LABELS, promise, rng)
        kept = graded.sureness[order] >= student.threshold
        missed = kept & graded.wrong[order]
        yield {
            "fitted": 1 - missed[: sheet.rows].mean(),
            "later": 1 - missed[sheet.rows :].mean(),
            "later_passed_on": 1 - kept[sheet.rows :].mean(),
        }


def kept(arrays: dict[str, np.ndarray]) -> Iterator[dict]:
    count = len(arrays["truth"])
    order = np.random.default_rng(0).permutation(count)
    for agreement in AGREEMENTS:
        rng = random.Random(0)
        draws = [
            job | reuse
            for job, reuse in zip(
                job_draws(Sheet(arrays, order, 0), agreement, rng),
                reuse_draws(Sheet(arrays, order, LATER_ROWS), agreement, rng),
                strict=True,
            )
        ]
        found = {name: np.array([one[name] for one in draws]) for name in draws[0]}
        held = {f"{n}_kept": found[n] >= agreement - 1e-9 for n in ("job", "fitted", "later")}
        means = {name: float(values.mean()) for name, values in (found | held).items()}
        yield {"agreement": agreement, "rows": count, "draws": len(draws), **means}


def rare(arrays: dict[str, np.ndarray]) -> Iterator[dict]:
    """One of the teacher's classes is thinned to at most 1% of the sheet. How much of it is left
    in the student's part of the output, at an agreement that would let all of it go?"""
    labels, left = arrays["probabilities"][: len(arrays["truth"])].argmax(axis=1), []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        is_rare = labels == (chosen := rng.choice(labels))
        others = np.flatnonzero(~is_rare)[:3000]
        few = rng.permutation(np.flatnonzero(is_rare))[: len(others) // 100]
        sheet = Sheet(arrays, rng.permutation([*others, *few]), 0)
        lessons, guesses = sheet.lessons(Promise(0.7, sheet.rows))
        judged = np.setdiff1d(np.flatnonzero(sheet.taught.argmax(axis=1) == chosen), lessons.taught)
        is_given = guesses.argmax(axis=1) == chosen
        is_passed = ~lessons.student.keeps(LABELS, guesses)
        left.append(
            [is_given[judged].mean(), (is_given | is_passed)[judged].mean(), is_passed.mean()]
        )
    yield dict(zip(("without", "with", "passed_on"), np.mean(left, axis=0).tolist(), strict=True))


def students(arrays: dict[str, np.ndarray]) -> Iterator[dict]:
    """Each learns 1,000 rows, and is judged on the others with the best threshold for them."""
    import torch
    from sentence_transformers import SentenceTransformer

    texts, taught, count = arrays["texts"].tolist(), arrays["probabilities"], len(arrays["truth"])
    learned, judged = np.r_[:1000, count : len(texts)], np.arange(1000, count)

    def dense(vectors: np.ndarray) -> np.ndarray:
        return rbf_kernel(vectors, vectors[learned], gamma=0.5 / vectors[learned].var(axis=0).sum())

    def sparse(**settings: Any) -> np.ndarray:
        terms = TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **settings)
        found = terms.fit([texts[i] for i in learned]).transform(texts)
        return (found @ found[learned].T).toarray()

    def ridge(kernel: np.ndarray) -> np.ndarray:
        logits = np.log(taught[learned] + FLOOR)
        weights, held_out = _ridge(kernel[learned], logits - (mean := logits[:1000].mean(axis=0)))
        slope, intercepts = _calibrate(held_out[:1000], mean, taught[:1000], "single")
        return softmax(slope * kernel[judged] @ weights + intercepts, axis=1)

    def figures(name: str, guesses: np.ndarray) -> dict:
        wrong = guesses.argmax(axis=1) != taught[judged].argmax(axis=1)
        passed_on = Graded(guesses.max(axis=1), wrong).passed_on(0.05)
        return {"student": name, "alone": 1 - wrong.mean(), "passed_on": passed_on}

    small = SentenceTransformer(ENCODERS["mini"], device="cpu")
    table = small[0].auto_model.get_input_embeddings().weight.requires_grad_(False)
    static = [table[ids].mean(0) for ids in small.tokenizer(texts, truncation=True)["input_ids"]]
    static = torch.nn.functional.normalize(torch.stack(static)).numpy()
    words, e5 = sparse(token_pattern=WORD, ngram_range=(1, 2)), dense(arrays["e5"])
    characters = sparse(analyzer="char_wb", ngram_range=(3, 5))
    yield figures("e5, words", ridge(e5 + WORD_WEIGHT * words))
    yield figures("e5, words, characters", ridge(e5 + 0.15 * (words + characters)))
    yield figures("MiniLM, words", ridge(dense(arrays["mini"]) + WORD_WEIGHT * words))
    yield figures("static, words", ridge(dense(static) + 0.5 * words))
    yield figures("words, characters", ridge(words + characters))


def main() -> None:
    parts = {"kept": kept, "rare": rare, "students": students}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--tasks", nargs="+", help="by default six, or two for `students`")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/handful/teachers")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    results = Results(f"promise_{options.part}")
    for task in options.tasks or (TASKS[:2] if options.part == "students" else TASKS):
        if not (path := options.cache / f"{task}.npz").exists():
            read_teacher(options.data, task, path)
        results.remove(task=task)
        for record in parts[options.part](dict(np.load(path))):
            results.add(task=task, **record)


if __name__ == "__main__":
    main()
