"""A classifier's settings and examples joined to a back end: rows in, features or answers out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from handful.backends.base import Backend
from handful.backends.encoder import Encoders
from handful.core.errors import HandfulError
from handful.core.predictions import Predictions
from handful.core.rows import Row, is_blank
from handful.pipeline.explanation import Explanation, explain
from handful.pipeline.fitted import Demonstrations, Fitted
from handful.pipeline.planner import Planner
from handful.pipeline.reading import Reading
from handful.pipeline.scorer import Scorer
from handful.pipeline.task import Task
from handful.prompt.introduction import with_letters
from handful.prompt.prompter import Prompter


class Pipeline:
    def __init__(self, fitted: Fitted, backend: Backend) -> None:
        self.fitted, self.backend = fitted, backend
        settings, methods = fitted.settings, fitted.methods
        methods.require(backend)
        if backend.lettered and not settings.lettered:
            raise HandfulError(
                f"This classifier scores whole labels, and the server of {backend.name} lists only "
                "its likeliest tokens. Fit it again with that server."
            )
        words = settings.prompt_words or fitted.labels.words
        self.prompter = Prompter(
            backend,
            settings.template,
            with_letters(words) if settings.lettered else words,
            instruction=settings.opening,
            separator=settings.separator,
            chat=settings.chat,
            label_first=methods.scoring.label_first,
        )
        self.encoders = Encoders(backend.device, fitted.revisions, backend.dtype)
        task = Task(
            fitted.pool,
            self.prompter,
            backend,
            settings.shots,
            settings.seed,
            self.encoders,
            settings.stand_ins,
        )
        planner = Planner(task, methods.select, methods.scoring)
        if shown := fitted.demonstrations:
            planner.shared = planner.prompt_of(shown.contexts, shown.dropped)
        self.scorer = Scorer(planner, labels=fitted.labels, prompt_words=words)
        methods.calibration.prepare(self.scorer)

    def fit(self, unlabelled: Sequence[Row]) -> list[str]:
        """Fit the methods, freeze the prompt, and return what the user should be warned of."""
        scorer, methods = self.scorer, self.fitted.methods
        if self.fitted.pool.rows:
            methods.select.fit(scorer.task)
        scorer.notices = scorer.planner.notices()
        if self.backend.lettered:
            scorer.notices.append(
                "This server lists only its 20 likeliest tokens, so classes are scored by letter. "
                "The probabilities are approximate: an unlisted letter gets the most it could have."
            )
        methods.calibration.fit(scorer, unlabelled)
        if scorer.prompt and not self.fitted.demonstrations:
            drawn = Demonstrations(scorer.prompt.contexts, scorer.prompt.dropped)
            self.fitted = replace(self.fitted, demonstrations=drawn)
        return scorer.notices

    def answer(self, rows: Sequence[Row]) -> Predictions:
        """A blank row gets the classes' shares among the examples."""
        filled = [i for i, row in enumerate(rows) if not is_blank(row)]
        self.backend.announce("label", len(filled) * self.scorer.scoring.context_count)
        found = self._answer([rows[i] for i in filled])
        if len(filled) == len(rows):
            return found
        probabilities = np.tile(self.fitted.pool.shares, (len(rows), 1))
        truncated = np.zeros(len(rows), dtype=bool)
        probabilities[filled], truncated[filled] = found.probabilities, found.truncated
        notice = "Rows with no text were given the classes' shares among the examples."
        return Predictions(found.labels, probabilities, truncated, [*found.notices, notice])

    def _answer(self, rows: Sequence[Row]) -> Predictions:
        labels, calibration = self.fitted.labels, self.fitted.methods.calibration
        probabilities = np.empty((len(rows), len(labels)))
        cut: list[bool] = []
        dropped: list[int] = []
        for reading in self._read(rows, calibration.needs_labels):
            probabilities[len(cut) : len(cut) + len(reading.queries)] = self._decide(reading)
            cut += [query.cut for query in reading.queries]
            dropped += [query.prompt.dropped for query in reading.queries]
            self.scorer.report(len(cut), len(rows))
        return Predictions(labels, probabilities, np.array(cut, bool), self._notices(dropped))

    def explain(self, row: Row) -> Explanation:
        [reading] = self._read([row], labels=True)
        return explain(reading, list(self.fitted.labels.classes), self._decide(reading)[0].tolist())

    def _read(self, rows: Sequence[Row], labels: bool) -> Iterator[Reading]:
        layers = self.fitted.methods.calibration.layers(self.backend.layer_count)
        return self.scorer.read_rows(rows, labels, layers)

    def _decide(self, reading: Reading) -> np.ndarray:
        logits = self.fitted.methods.calibration.decide(reading)
        probabilities = self.fitted.labels.probabilities(logits)
        if not np.isfinite(probabilities).all():
            raise HandfulError(
                f"The model's scores are not finite in {self.backend.dtype}. Try dtype='float32'."
            )
        return probabilities

    def _notices(self, dropped: list[int]) -> list[str]:
        if self.scorer.prompt or not any(dropped):
            return []
        return [
            f"{np.count_nonzero(dropped)} of {len(dropped)} rows got fewer demonstrations, to fit "
            f"the model's window of {self.backend.window} tokens: {sum(dropped)} were dropped "
            "in all."
        ]
