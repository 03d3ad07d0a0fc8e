"""From an estimator's arguments and data to all that `fit` needs, checked before a model loads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from handful.backends.presets import uses_chat
from handful.core import inputs
from handful.core.classes import check_names, described, in_order
from handful.core.errors import HandfulError, listing
from handful.core.examples import Pool
from handful.core.hashing import digest
from handful.core.labels import Labels
from handful.core.method import check_number
from handful.core.rows import Row, text_of
from handful.core.targets import Targets, multi_targets, single_targets
from handful.pipeline import axes
from handful.pipeline.axes import Axes
from handful.pipeline.estimator import seed_of
from handful.pipeline.fitted import Fitted, Settings
from handful.prompt.introduction import introduce
from handful.prompt.template import Template, label_words

SHOTS = 16  # the default
LONG_EXAMPLES = 800  # mean characters, past which the default method shows no demonstrations


@dataclass(frozen=True)
class Prepared:
    fitted: Fitted  # with methods that are not fitted yet
    corpus: list[Row]  # the unlabelled rows, or else the examples
    notices: list[str]
    prompt_labels: Labels | None = None  # the classes that the prompt names, if those were given

    @property
    def prompts_to_read(self) -> int:
        """Roughly how many `fit` reads."""
        _, scoring, calibration = self.fitted.methods
        sizes = {k: v for k, v in calibration.get_params().items() if isinstance(v, int)}
        most, examples = sizes.get("sample", 0), len(self.fitted.pool)
        rows = len(self.corpus) if calibration.learns_from_unlabelled else examples
        count = min(rows, most)
        if calibration.from_names:  # it reads both kinds of row
            count = min(examples, most) + min(rows, sizes.get("unlabelled", 0))
        return count * scoring.context_count

    def for_window(self, window: int, lettered: bool = False) -> Fitted:
        """With a list of the classes in the prompt, unless the demonstrations cover them."""
        settings, labels, pool = self.fitted.settings, self.fitted.labels, self.fitted.pool
        from_names = self.fitted.methods.calibration.from_names
        if self.prompt_labels:
            labels = self.prompt_labels
            settings = replace(settings, shots=0, prompt_words=labels.words)
        if not lettered and not (
            labels.descriptions or not pool.counts.all() or (from_names and not settings.shots)
        ):
            return self.fitted
        one_field = len(Template(settings.template).fields) == 1
        text, stand_ins = introduce(labels, window, one_field and not settings.shots, lettered)
        settings = replace(
            settings, introduction=text, stand_ins=stand_ins or (), lettered=lettered
        )
        return replace(self.fitted, settings=settings)


def prepare(given: Mapping[str, Any], X: Any, y: Any, unlabelled: Any, multi: bool) -> Prepared:
    """`given` are the estimator's arguments."""
    check_number("shots", given["shots"], whole=True)
    if given["blank"] not in ("error", "shares"):
        raise HandfulError(f"blank is 'error' or 'shares', not {given['blank']!r}.")
    methods = axes.resolve(given["select"], given["scoring"], given["calibration"])
    items = [] if X is None else inputs.as_items(X)
    others = None if unlabelled is None else inputs.as_items(unlabelled, "unlabelled")
    fields = inputs.fields_of(items or others or [""]) if not given["template"] else ()
    template = Template(given["template"] or Template.default(fields).text)
    rows = inputs.as_rows(items, template.fields, "Example")
    stated = described(given["classes"], given["other"])
    targets = _targets(given, y, len(rows), list(stated), multi)
    labels = _labels(given, targets, stated)
    pool = Pool([rows[i] for i in targets.kept], targets.labels, len(labels))
    corpus = inputs.as_unlabelled(others, template.fields) or pool.rows
    _check_method(methods, labels, pool, corpus)
    settings = Settings(
        template=template.text,
        instruction=given["instruction"],
        separator=given["separator"],
        chat=uses_chat(given["model"], given["chat"]),
        shots=int(given["shots"]) if _shows_examples(given, methods, labels, pool) else 0,
        seed=seed_of(given["random_state"]),
        corpus=digest(corpus) if methods.calibration.learns_from_unlabelled else None,
        blank=given["blank"],
    )
    weights = _class_weights(given["class_weight"], labels, pool, methods)
    fitted = Fitted(
        settings, replace(labels, weights=weights), pool, methods, asked_shots=given["shots"]
    )
    notices = [*targets.notices, *_notices(labels, pool)]
    return Prepared(fitted, corpus, notices, _prompt_labels(given, methods, multi))


def _prompt_labels(given: Mapping[str, Any], methods: Axes, multi: bool) -> Labels | None:
    if given["prompt_classes"] is None:
        return None
    if not methods.calibration.from_names or _asks_for_demonstrations(given):
        raise HandfulError(
            "prompt_classes is for the default method, and shows no examples. Leave select, "
            "scoring, calibration and shots at their defaults."
        )
    stated = described(given["prompt_classes"])
    plain = {**given, "other": None, "label_words": None}
    return _labels(plain, _targets(plain, None, 0, list(stated), multi), stated)


def _targets(
    given: Mapping[str, Any], y: Any, count: int, stated: list[Any], multi: bool
) -> Targets:
    if not count and not stated and not (stated := list(given["label_words"] or ())):
        raise HandfulError("There are no examples. Give some, or name the classes with classes=.")
    if given["other"] is not None:
        check_names([given["other"]])
    if not multi:
        return single_targets(y, count, stated, given["other"], bool(given["ordered"]))
    if given["other"] is not None or given["ordered"]:
        raise HandfulError(
            "other and ordered are for one label a row. With several, a row that fits no class "
            "gets none."
        )
    return multi_targets(y, count, stated)


def _labels(given: Mapping[str, Any], targets: Targets, stated: Mapping[Any, str]) -> Labels:
    classes, words = targets.classes, dict(given["label_words"] or {})
    names = targets.names or _names_of_codes(classes, words)
    named = [names.get(label, label) for label in classes]
    words = {c: words.pop(name) for c, name in names.items() if name in words} | words
    descriptions = [stated.get(name, "") for name in named]
    return Labels(
        classes,
        label_words(classes, words, named),
        descriptions if any(descriptions) else (),
        targets.kind,
        None if given["other"] is None else named.index(given["other"]),
    )


def _names_of_codes(classes: list[Any], words: Mapping[Any, str]) -> dict[Any, Any]:
    """scikit-learn's wrappers replace each label with its position among the sorted labels."""
    by_name = len(words) == len(classes) and not set(map(str, words)) & set(map(str, classes))
    return dict(enumerate(in_order(words))) if by_name and _are_codes(classes) else {}


def _are_codes(classes: Any) -> bool:
    return all(type(label) is int and label == i for i, label in enumerate(classes))


def _has_every_class(labels: Labels, pool: Pool) -> bool:
    return all(count or c == labels.other for c, count in enumerate(pool.counts))


def _asks_for_demonstrations(given: Mapping[str, Any]) -> bool:
    return given["select"] != "auto" or given["shots"] not in (0, SHOTS)


def _shows_examples(given: Mapping[str, Any], methods: Axes, labels: Labels, pool: Pool) -> bool:
    """Demonstrations of only some classes would bias the model, and long ones cost too much."""
    if not pool.rows or labels.kind == "multi":
        return False
    if not methods.calibration.from_names or _asks_for_demonstrations(given):
        return True
    short = np.mean([len(text_of(row)) for row in pool.rows]) <= LONG_EXAMPLES
    return bool(short) and _has_every_class(labels, pool)


def _check_method(methods: Axes, labels: Labels, pool: Pool, corpus: list[Row]) -> None:
    calibration = methods.calibration
    name = axes.as_flag("calibration", calibration).partition(":")[0]
    default = "Leave scoring and calibration at auto"
    if labels.kind == "multi" and not calibration.from_names:
        raise HandfulError(
            f"The method {name} makes the labels compete, so it cannot give a row several. "
            f"{default}."
        )
    lacking = labels.array[pool.counts == 0].tolist()
    if labels.other is not None and not pool.counts[labels.other] and not calibration.from_names:
        raise HandfulError(
            f"The method {name} compares the classes only with each other, so it cannot tell that "
            f"a row fits none. {default}, or give examples of {labels.classes[labels.other]!r}."
        )
    if lacking and calibration.needs_every_class:
        raise HandfulError(
            f"The method {name} needs an example of every class, and there is none of "
            f"{listing(lacking)}. {default}, or add examples."
        )
    if not corpus and calibration.learns_from_unlabelled and not calibration.from_names:
        raise HandfulError(f"The method {name} needs rows to learn from. Pass unlabelled rows.")


def _class_weights(given: Any, labels: Labels, pool: Pool, methods: Axes) -> Any:
    if given is None:
        return ()
    if isinstance(given, str) and given == "balanced":  # undo the weight of the classes' shares
        counts = np.maximum(pool.counts, 1)
        odds = counts / np.maximum(len(pool) - counts, 1) if labels.kind == "multi" else counts
        return (odds**-methods.calibration.prior_strength).tolist()
    if not isinstance(given, Mapping) or not set(given) <= set(labels.classes):
        raise HandfulError(
            f"class_weight is 'balanced', or a dict of weights for any of "
            f"{listing(labels.classes)}. It is {given!r:.80}."
        )
    for label, weight in given.items():
        check_number(f"The weight of {label!r}", weight, least=1e-12)
    return [float(given.get(label, 1)) for label in labels.classes]


def _notices(labels: Labels, pool: Pool) -> list[str]:
    notices = []
    if _are_codes(labels.classes) and labels.words == list(map(str, labels.classes)):
        notices.append(
            f"The labels are the numbers 0 to {len(labels) - 1}, which tell the model nothing. If "
            "they stand for names, pass those as label_words (--label-word)."
        )
    if not pool.rows:
        notices.append(
            "There are no examples, so the labels come from the classes' names alone, and the "
            "confidence is a guess. Labelling a few rows helps most."
        )
    return notices
