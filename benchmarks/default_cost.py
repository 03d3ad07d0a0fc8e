"""What the default costs, as ratios in one run."""

import argparse
from pathlib import Path

from common import DATA, SIX_TASKS, Results, draw, machine, read, seconds

from handful import Engine, FewShotClassifier
from handful.backends import DEFAULT_MODEL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--task", choices=SIX_TASKS, default="sst2")
    options = parser.parse_args()
    engine = Engine(DEFAULT_MODEL)
    train = read(options.data, options.task, "train")
    examples = draw(train, 100 // len(set(train[1])), seed=0)
    rows = read(options.data, options.task, "test", 400)[0]
    default, direct = FewShotClassifier(engine), FewShotClassifier(engine, scoring="direct")
    fitting = seconds(default.fit, *examples)
    direct.fit(*examples).predict(["A row to warm up on."])
    first = seconds(default.predict, rows[:128])
    over_direct = first / seconds(direct.predict, rows[:128])
    labelling = first + seconds(default.predict, rows[128:])
    results = Results("default_cost")
    results.remove(task=options.task)
    results.add(
        task=options.task,
        rows_a_second=len(rows) / labelling,
        fit_over_400_rows=fitting / labelling * len(rows) / 400,
        labelling_over_direct=over_direct,
        machine=machine(),
    )


if __name__ == "__main__":
    main()
