"""What a job says about its cost: before a large model loads, and once it proves to be long."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from time import monotonic
from typing import Any

from handful.backends import QUICKEST
from handful.backends.presets import preset_of
from handful.core.listener import Listener
from handful.core.rows import Row, text_of
from handful.core.units import in_time
from handful.jobs.labeller import Labeller
from handful.jobs.options import Fast

LONG_SECONDS = 600
STEADY_SECONDS = 5  # of work, before its rate is believed
FAST_FROM = 5000  # texts. With fewer, teaching the small model takes most of what it saves.


def state_cost(
    settings: Mapping[str, Any],
    sample: Sequence[Row],
    rows: int,
    listener: Listener,
    fast: Fast | None = None,
) -> None:
    """For a model chosen by a short name, since the user may not know its size."""
    model = settings.get("model")
    if isinstance(model, str) and preset_of(model):
        from handful.backends.estimates import estimate_cost

        place = {name: settings.get(name) for name in ("device", "dtype")}
        own = fast.teacher_rows(rows) if fast else rows
        cost = estimate_cost(model, [*map(text_of, sample)], own, **place)
        rest = " The other rows are for the small model, whose time is not counted."
        listener.say(f"{cost}{rest if own < rows else ''}")


def advising(
    chunks: Iterable[int], total: int, labeller: Labeller, listener: Listener
) -> Iterator[int]:
    """Pass on the sizes of finished chunks. If all will take long, say once what would help."""
    start, done, has_spoken = None, 0, False
    for size in chunks:
        if start is None:  # the first chunk also pays for starting workers and reading the context
            start = monotonic()
        elif not has_spoken:
            done, seconds = done + size, monotonic() - start
            if seconds >= STEADY_SECONDS and (expected := seconds / done * total) > LONG_SECONDS:
                ways = " ".join(_quicker_ways(labeller, total))
                listener.say(f"Labelling will take about {in_time(expected)}. {ways}".strip())
                has_spoken = True
        yield size


def _quicker_ways(labeller: Labeller, texts: int) -> Iterator[str]:
    from handful.backends.local import Engine
    from handful.classifier import FewShotClassifier

    classifier, engine = labeller.classifier, labeller.classifier.engine_
    if labeller.says_who or not isinstance(classifier, FewShotClassifier):  # it is --fast already
        return
    has_tried = classifier.asked_dtype() in ("int8", QUICKEST)
    if isinstance(engine, Engine) and engine.could_use_int8 and not has_tried:
        yield "--dtype int8 is two to three times as quick, and changes very few labels."
    if texts >= FAST_FROM:
        yield "--fast has a small model answer most rows, and is many times as quick."
    if classifier.select_.per_query:
        yield "Fitted with --select fixed, all rows share one prompt, which is read only once."
    if preset_of(classifier.model):
        yield "The default model is about four times as quick, and less accurate."
