"""Fitting one classifier and recording what it answers."""

from collections.abc import Callable, Iterable, Set

from scipy.special import softmax
from scipy.stats import entropy

from handful.backends.base import Backend
from handful.bench.data import Split
from handful.bench.experiment import Setup
from handful.bench.prompts import PROMPTS
from handful.bench.results import Outcome
from handful.bench.tasks import TASKS
from handful.classifier import FewShotClassifier
from handful.core.errors import TruncationWarning
from handful.core.rows import Row
from handful.pipeline.calibration import skew
from handful.pipeline.selection.base import Selector
from handful.pipeline.task import Task

# The class that IDAICL's imbalance study makes rare, where it is not "negative".
RARE = {"subj": "subjective", "qnli": "not_entailment"}


class FitOnce(Selector):
    """Lets classifiers that differ only in calibration or contrast share an index or a training."""

    def __init__(self, selector: Selector) -> None:
        self.selector = selector
        self.per_query, self._fitted = selector.per_query, False

    def fit(self, task: Task) -> None:
        if not self._fitted:
            self.selector.fit(task)
            self._fitted = True

    def rank(self, task: Task, row: Row, banned: Set[int]) -> list[int]:
        return self.selector.rank(task, row, banned)

    def arrange(self, task: Task, ranked: list[int]) -> list[int]:
        return self.selector.arrange(task, ranked)

    def __sklearn_clone__(self) -> "FitOnce":
        return self


class Trials:
    """All the classifiers of one task and seed."""

    def __init__(self, task: str, train: Split, test: Split, seed: int, measure_kl: bool) -> None:
        self.task, self.train, self.test = task, train, test
        self.seed, self.measure_kl = seed, measure_kl
        self._selectors: dict[str, FitOnce] = {}

    def run(self, engine: Backend, setup: Setup) -> Outcome:
        notices: list[str] = []
        classifier = self._fit(engine, setup, notices.append)
        predictions = classifier.answer(self.test.rows)
        notices += predictions.notices
        if cut := predictions.truncated.nonzero()[0].tolist():
            notices.append(str(TruncationWarning.of(cut, engine.window)))
        contrasts = self.measure_kl and classifier.explain(self.test.rows[0]).negative_scores
        return Outcome(
            encode_labels(self.task, predictions.predicted),
            shared_context=setup.shots > 0 and not classifier.select_.per_query,
            # Drop the notice that suggests another calibration: the experiment fixes the method.
            notices=[notice for notice in notices if not notice.startswith(skew.OPENING)],
            divergences=[_divergence(classifier, r) for r in self.test.rows] if contrasts else [],
        )

    def _fit(
        self, engine: Backend, setup: Setup, on_notice: Callable[[str], None]
    ) -> FewShotClassifier:
        prompt, methods, train = PROMPTS[setup.prompts][self.task], setup.methods(), self.train
        if setup.minority:
            train = train.skewed(RARE.get(self.task, "negative"), setup.minority)
        # Reuse a fitted selector if all of these match. The task and the seed never change here.
        seen = [setup.described()["select"], setup.prompts, setup.separator, setup.shots]
        key = repr([*seen, setup.minority, methods.scoring.label_first, engine.checksum])
        classifier = FewShotClassifier(
            engine,
            template=prompt.template,
            label_words=prompt.words,
            instruction=prompt.instruction,
            separator=setup.separator,
            shots=setup.shots,
            select=self._selectors.setdefault(key, FitOnce(methods.select)),
            scoring=methods.scoring,
            calibration=methods.calibration,
            random_state=self.seed,
        )
        classifier.on_notice = on_notice
        return classifier.fit(
            train.rows, train.labels, self.test.rows if setup.sees_queries else None
        )


def encode_labels(task: str, labels: Iterable[str]) -> str:
    """One hexadecimal digit a label: its position among the task's labels."""
    return "".join(f"{TASKS[task].labels.index(label):x}" for label in labels)


def _divergence(classifier: FewShotClassifier, row: Row) -> float:
    """ICCD's Table 5: KL(positive || negative), each normalised over the labels."""
    found = classifier.explain(row)
    p, q = (softmax(list((s or {}).values())) for s in (found.scores, found.negative_scores))
    return round(float(entropy(p, q)), 3)
