"""The default, its parts and its peers on the judging tasks of tasks.py.

Results go to results/judging.jsonl, a stopped run continues, and judging_table.py prints the
tables. No task gets settings of its own, and the classes have no descriptions.

    python benchmarks/judging.py                           # names alone, 8 a class, 40 asked for
    python benchmarks/judging.py --methods PART... --labels 0 8        # see PARTS
    python benchmarks/judging.py --skewed --labels 0 asked
    python benchmarks/judging.py --methods default --name accurate --model accurate
    python benchmarks/judging.py --methods default --name released     # with that code installed

Release 0.1.0 is run as commit 0801591, whose default gives the same answers within 3e-6. The peer
"encoder" is the nearest name, or with labels a logistic regression. The peer "entailment" is that
model alone, asked about every class. setfit_baseline.py adds SetFit.

Labels are asked for five at a time from one half of the sheet, which the seed draws, and the other
half is judged. The first prompt is kept, as in `handful teach`. A skewed task is one class against
the rest, named "X" and "not X", and the seed draws that class from those with 2 to 10% of the rows.
"""

import random
from itertools import product
from typing import Any

import numpy as np
from common import Labelled, Results, draw
from measures import with_answers
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from stored import Stored, arguments
from tasks import JUDGING, LABELS, task

ASKED, ROUND = 40, 5
SKEWED = ("clinc150", "tos_clause_type", "dbpedia")
NAME_TEMPERATURE = 0.05  # the one that sentence encoders are trained with
NOTHING = (1e-9, 1e-9)  # as a signal's usual weights
# Arguments of the classifier, and constants of its head.
PARTS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "default": ({}, {}),
    "random picks": ({}, {}),
    "no language model": ({"model": None}, {}),
    "no encoder": ({"encoder": None}, {}),
    "no entailment": ({"entailment": None}, {}),
    "no demonstrations": ({"shots": 0}, {}),
    "no label scores": ({}, {"weights": {"scores": NOTHING}}),
    "no names": ({}, {"weights": {"names": NOTHING}}),
    "no self-training": ({}, {"least_unlabelled": 10**9}),
    "no offsets": ({}, {"offset_spread": 0}),
    "no opening": ({}, {"opening_characters": 0}),
    "with ICCD": ({"scoring": "iccd", "calibration": "guided"}, {}),
    "MiniLM": ({"encoder": "sentence-transformers/all-MiniLM-L6-v2"}, {}),
    "e5-small": ({"encoder": "intfloat/e5-small-v2"}, {}),
}


class Judge:
    def __init__(self, stored: Stored, classes: list[str], rows: list[str]) -> None:
        self.stored, self.classes, self.rows = stored, classes, rows

    def probabilities(self, method: str, examples: Labelled, seed: int) -> np.ndarray:
        if method == "entailment":
            return softmax(self.stored.entailment(self.rows, self.classes), axis=1)
        if method != "encoder":
            classifier = self.classifier(method, seed).fit(*examples, unlabelled=self.rows)
            return classifier.predict_proba(self.rows)
        if examples[0]:
            sheet, known = self.stored.embed(self.rows, examples[0])
            return LogisticRegression(C=100).fit(known, examples[1]).predict_proba(sheet)
        sheet, names = self.stored.embed(self.rows, [c.replace("_", " ") for c in self.classes])
        return softmax(sheet @ names.T / NAME_TEMPERATURE, axis=1)

    def asking(self, method: str, truth: list[str], seed: int) -> tuple[np.ndarray, list[str]]:
        """The probabilities and the true classes of the judged half."""
        rows, half = self.rows, len(self.rows) // 2
        order = random.Random(seed).sample(range(len(rows)), len(rows))
        classifier, asked = self.classifier(method, 0).set_params(warm_start=True), list[int]()
        classifier.fit(unlabelled=rows)
        while len(asked) < ASKED:
            offered = [rows[i] for i in order[:half]]
            picks = range(ASKED) if method == "random picks" else classifier.suggest(offered, ROUND)
            asked += [order[i] for i in picks]
            classifier.fit([rows[i] for i in asked], [truth[i] for i in asked], unlabelled=rows)
        judged = order[half:]
        return classifier.predict_proba([rows[i] for i in judged]), [truth[i] for i in judged]

    def classifier(self, method: str, seed: int) -> Any:
        settings, constants = PARTS.get(method, ({"calibration": method}, {}))
        self.stored.use_constants(constants)
        return self.stored.classifier(seed, classes=self.classes).set_params(**settings)


def against_the_rest(truth: list[str], seed: int) -> tuple[list[str], list[str]]:
    """The two classes, with the rare one first, and the rows' labels."""
    rare = [name for name in sorted(set(truth)) if 0.02 <= truth.count(name) / len(truth) <= 0.1]
    name = random.Random(0).sample(rare, len(rare))[seed % len(rare)]
    return [name, f"not {name}"], [label if label == name else f"not {name}" for label in truth]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--labels", nargs="+", default=["0", str(LABELS), "asked"])
    parser.add_argument("--methods", nargs="+", default=["default", "encoder", "entailment"])
    parser.add_argument("--name", help="to keep the results under, in place of the method's")
    parser.add_argument("--skewed", action="store_true")
    options = parser.parse_args()
    stored, results = Stored(options), Results("judging")
    names = options.tasks or (SKEWED if options.skewed else JUDGING)
    for seed, size, name, method in product(options.seeds, options.labels, names, options.methods):
        key = {"task": f"{name}, skewed" if options.skewed else name, "seed": seed}
        key |= {"labels": int(size) if size.isdigit() else size, "method": options.name or method}
        is_peer = method in ("encoder", "entailment")
        if results.find(**key) or (is_peer and size == "asked"):
            continue
        classes, train, (rows, truth) = task(options.data, name)
        if options.skewed:
            classes, truth = against_the_rest(truth, seed)
        judge = Judge(stored, sorted(classes), rows)
        if size == "asked":
            found, truth = judge.asking(method, truth, seed)
        else:
            found = judge.probabilities(method, draw(train, int(size), seed), seed)
        columns = [sorted(classes).index(label) for label in classes]
        results.add(**key, **with_answers(found[:, columns], truth, classes))


if __name__ == "__main__":
    main()
