"""From an estimator's arguments and data to all that `fit` needs, checked before a model loads."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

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
from handful.heads.guided import Guided
from handful.papers import axes
from handful.papers.axes import Axes
from handful.pipeline.default_prompt import asks_for_demonstrations, worth_showing
from handful.pipeline.fitted import Fitted, Settings
from handful.prompt.template import Template, label_words
from handful.readers import READERS
from handful.readers.estimator import seed_of

LANGUAGE_ROWS = 1000  # that a reader's model is chosen by


class Prepared(NamedTuple):
    fitted: Fitted  # with methods that are not fitted yet
    corpus: list[Row]  # the unlabelled rows, or else the examples
    notices: list[str]
    prompt_labels: Labels | None  # the classes that the prompt names, if those were given


def prepare(given: Mapping[str, Any], X: Any, y: Any, unlabelled: Any, multi: bool) -> Prepared:
    """`given` are the estimator's arguments."""
    check_number("shots", given["shots"], whole=True)
    if given["blank"] not in ("error", "shares"):
        raise HandfulError(f"blank is 'error' or 'shares', not {given['blank']!r}.")
    methods = axes.resolve(**{name: given[name] for name in (*Axes._fields, *axes.MODELS)})
    is_default = isinstance(methods.calibration, Guided)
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
    if not is_default:
        _check_method(methods, labels, pool, corpus)
    settings = Settings(
        template=template.text,
        instruction=given["instruction"],
        separator=given["separator"],
        chat=uses_chat(given["model"], given["chat"]),
        shots=int(given["shots"]) if pool.rows and not multi else 0,
        seed=seed_of(given["random_state"]),
        corpus=digest(corpus) if methods.calibration.learns_from_unlabelled else None,
        blank=given["blank"],
        clean=is_default if given["clean"] is None else bool(given["clean"]),
    )
    labels = replace(labels, weights=_class_weights(given["class_weight"], labels, pool, methods))
    fitted = Fitted(settings, labels, pool, methods, asked_shots=int(given["shots"]))
    may_choose = is_default and settings.shots and not asks_for_demonstrations(given)
    if may_choose and not worth_showing(labels, fitted.shown_pool):
        settings = replace(settings, shots=0)
    fitted = replace(fitted, settings=settings, readers=_readers(fitted, corpus))
    if given["model"] is None:
        _check_without_model(given, fitted)
    notices = [*targets.notices, *_notices(labels, pool)]
    return Prepared(fitted, corpus, notices, _prompt_labels(given, is_default, multi))


def _readers(fitted: Fitted, corpus: list[Row]) -> dict[str, str]:
    """The model of each reader of the text alone that the head takes."""
    found, head = {}, fitted.head
    for kind, entry in READERS.items():
        name = head.model_for(kind, len(fitted.classes)) if head else "none"
        if name == "auto":
            texts = map(text_of, fitted.cleaned(corpus[:: len(corpus) // LANGUAGE_ROWS + 1]))
            name = entry.load().suited_to([*texts] or fitted.classes.meanings)
        if name != "none":
            found[kind] = str(Path(name).resolve() if Path(name).is_dir() else name)
    return found


def _check_without_model(given: Mapping[str, Any], fitted: Fitted) -> None:
    if not fitted.is_default or any(given[axis] != "auto" for axis in ("select", "scoring")):
        raise HandfulError(
            "Only the default method works without a language model. Name a model, or leave "
            "select, scoring and calibration at auto."
        )
    if not fitted.readers:
        raise HandfulError("With none of the three models, nothing reads the rows.")


def _prompt_labels(given: Mapping[str, Any], is_default: bool, multi: bool) -> Labels | None:
    if given["prompt_classes"] is None:
        return None
    if not is_default or asks_for_demonstrations(given):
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


def _check_method(methods: Axes, labels: Labels, pool: Pool, corpus: list[Row]) -> None:
    """Refuse what only the default method can do."""
    calibration = methods.calibration
    name = axes.as_flag("calibration", calibration).partition(":")[0]
    default = "Leave scoring and calibration at auto"
    if labels.kind == "multi":
        raise HandfulError(
            f"The method {name} makes the labels compete, so it cannot give a row several. "
            f"{default}."
        )
    lacking = labels.array[pool.counts == 0].tolist()
    if labels.other is not None and not pool.counts[labels.other]:
        raise HandfulError(
            f"The method {name} compares the classes only with each other, so it cannot tell that "
            f"a row fits none. {default}, or give examples of {labels.classes[labels.other]!r}."
        )
    if lacking and calibration.needs_every_class:
        raise HandfulError(
            f"The method {name} needs an example of every class, and there is none of "
            f"{listing(lacking)}. {default}, or add examples."
        )
    if not corpus and calibration.learns_from_unlabelled:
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
