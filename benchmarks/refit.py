"""How long the default's head takes to learn from 100 labels and answer 2,000 stored rows."""

from statistics import median

from common import Results, draw_rows, machine, read, seconds
from stored import Stored, arguments

REPEATS = 21


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--task", default="trec")
    parser.set_defaults(rows=2000)
    options = parser.parse_args()
    sheet = read(options.data, options.task, "train", options.rows)
    classifier = Stored(options).classifier(0).fit(*draw_rows(sheet, 100, 0), unlabelled=sheet[0])
    head, features = classifier.calibration_, classifier.features(sheet[0])
    evidence = head.gather(classifier._pipeline.scorer, [{"text": text} for text in sheet[0]])

    def refit() -> None:
        head.learn_from(evidence, head.spec.blocks)
        head.logits(features)

    times = [1000 * seconds(refit) for _ in range(REPEATS)]
    results = Results("refit")
    results.remove(task=options.task)
    results.add(task=options.task, rows=len(features), median_ms=median(times), machine=machine())


if __name__ == "__main__":
    main()
