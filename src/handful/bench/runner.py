"""Runs every cell of an experiment's grid."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import groupby, product
from pathlib import Path

from handful.backends.local import Engine
from handful.bench import data, provenance
from handful.bench.experiment import Cell, Experiment, Setup
from handful.bench.journal import Journal
from handful.bench.results import Arm, Results
from handful.bench.tasks import TASKS
from handful.bench.trial import Trials, encode_labels
from handful.core.errors import HandfulError, HandfulWarning
from handful.core.hashing import digest


class Runner:
    """Classifiers share one engine, so with a `cache` no prompt goes through the model twice.

    Args:
        folder: Holds `TASK/train.jsonl` and `TASK/test.jsonl`. By default the Hub is used.
        cache, device, dtype: As for `Engine`.
    """

    def __init__(
        self,
        folder: str | Path | None = None,
        cache: str | Path | None = None,
        device: str | None = None,
        dtype: str | None = None,
    ) -> None:
        self._folder = None if folder is None else Path(folder)
        self._load = partial(Engine, cache=cache, device=device, dtype=dtype)
        self._engines: dict[str, Engine] = {}
        self._tokens_of_unloaded = 0

    @property
    def tokens_run(self) -> int:
        return self._tokens_of_unloaded + sum(e.tokens_run for e in self._engines.values())

    def run(
        self,
        experiment: Experiment,
        journal: Journal | None = None,
        progress: Callable[[int, int], object] = lambda done, total: None,
    ) -> Results:
        experiment, journal = _runnable(experiment), journal or Journal(None)
        splits = {task: self._splits(experiment, task) for task in experiment.tasks}
        results = self._blank_results(experiment, splits)
        total, done = len(list(experiment.grid())) * len(splits) * experiment.seeds, 0
        for model, cells in groupby(experiment.grid(), key=lambda item: item[0].model):
            self._unload_all_but(model, experiment.metaicl)
            arms = [(_arm(cell, setup), setup) for cell, setup in cells]
            results.arms += [arm for arm, _ in arms]
            for task, seed in product(splits, range(experiment.seeds)):
                trials = Trials(task, *splits[task], seed, measure_kl=experiment.metric == "kl")
                for arm, setup in arms:
                    engine = self._engine((setup.metaicl and experiment.metaicl) or model, results)
                    identity = [engine.checksum, engine.dtype, results.data[task], arm.setup, seed]
                    outcome = journal.outcome(digest(identity), partial(trials.run, engine, setup))
                    arm.add(task, outcome)
                    results.notices += [
                        f"{task}, {setup.shots} shots: {n}" for n in outcome.notices
                    ]
                    progress(done := done + 1, total)
        results.notices = list(dict.fromkeys(results.notices))
        return results

    def _splits(self, experiment: Experiment, task: str) -> tuple[data.Split, data.Split]:
        train = data.load(task, "train", self._folder).first(experiment.pool)
        test = data.load(task, "test", self._folder).first(experiment.rows)
        if absent := set(test.labels) - set(train.labels):
            raise HandfulError(
                f"The {len(train.rows)} training rows of {task} have no example of "
                f"{', '.join(sorted(absent))}. Raise --pool, or add some."
            )
        return train, test

    def _blank_results(
        self, experiment: Experiment, splits: dict[str, tuple[data.Split, data.Split]]
    ) -> Results:
        results = Results(
            experiment.name,
            experiment.title,
            experiment.metric,
            experiment.seeds,
            experiment.comparisons(),
            provenance.environment(),
            rows_per_context=experiment.rows_per_context or 1,
        )
        for task, (train, test) in splits.items():
            results.gold[task] = encode_labels(task, test.labels)
            results.data[task] = {
                "source": "folder" if self._folder else TASKS[task].hub,
                "pool": len(train.rows),
                "digest": digest([task, vars(train), vars(test)])[:12],
            }
        return results

    def _engine(self, model: str, results: Results) -> Engine:
        if model not in self._engines:
            self._engines[model] = self._load(model)
        engine = self._engines[model]
        facts = {k: getattr(engine, k) for k in ("revision", "checksum", "dtype", "device")}
        results.models[provenance.public_name(model)] = facts
        return engine

    def _unload_all_but(self, *models: str | None) -> None:
        for model in set(self._engines) - set(models):
            self._tokens_of_unloaded += self._engines.pop(model).tokens_run


def _arm(cell: Cell, setup: Setup) -> Arm:
    return Arm(*cell._replace(model=provenance.public_name(cell.model)), setup.described())


def _runnable(experiment: Experiment) -> Experiment:
    experiment.validate()
    plain = [name for name, changes in experiment.methods.items() if not changes.get("metaicl")]
    if experiment.metaicl or len(plain) == len(experiment.methods):
        return experiment
    advice = "MetaICL needs a model: make one with `handful metaicl`, and pass it as --metaicl."
    if not plain:
        raise HandfulError(advice)
    warnings.warn(f"{advice} It is left out of this run.", HandfulWarning, stacklevel=3)
    return experiment.keeping(methods=plain)
