"""The models that a person can choose between, and what each would cost on their sheet."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from handful.backends import DEFAULT_MODEL
from handful.teach.sheet import Entry

ACCURATE_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class Choice(NamedTuple):
    name: str
    gigabytes: float | None = None  # to download
    seconds: float | None = None  # for the whole sheet


def settings_for(accurate: bool, settings: Mapping[str, Any]) -> Mapping[str, Any]:
    return {"model": ACCURATE_MODEL, **settings} if accurate else settings


def choices(settings: Mapping[str, Any], sample: Sequence[Entry], rows: int) -> list[Choice]:
    if model := settings.get("model"):
        return [Choice(str(getattr(model, "name", model)))]
    return [Choice(DEFAULT_MODEL, 0.7), Choice(ACCURATE_MODEL, 3.4)]
