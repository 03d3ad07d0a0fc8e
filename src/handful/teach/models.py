"""The models that a person can choose between, and what each would cost on their sheet."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import constants

from handful.backends import DEFAULT_MODEL
from handful.teach.items import Item

ACCURATE = "accurate"  # the short name of the larger model
NO_MODEL = "No language model"


class Choice(NamedTuple):
    """Whatever is None could not be estimated."""

    name: str
    download_bytes: int | None = None  # 0 if it is on this machine
    memory_bytes: int | None = None
    seconds: float | None = None  # for the whole sheet


class Download(NamedTuple):
    model: str
    size: int  # so far, in bytes


def settings_for(accurate: bool, settings: Mapping[str, Any]) -> Mapping[str, Any]:
    return {"model": ACCURATE if accurate else DEFAULT_MODEL, **settings}


def choices(settings: Mapping[str, Any]) -> list[Choice]:
    """The quick model and the accurate one, or else the one in the settings."""
    models = [settings["model"]] if "model" in settings else [DEFAULT_MODEL, ACCURATE]
    return [Choice(m.describe() if hasattr(m, "describe") else str(m or NO_MODEL)) for m in models]


def with_costs(settings: Mapping[str, Any], sample: Sequence[Item], rows: int) -> Iterator[Choice]:
    if not isinstance(settings.get("model", ""), str | os.PathLike):  # a server, loaded, or none
        yield from choices(settings)
        return
    from handful.backends.estimates import estimate_cost  # this imports torch

    texts = ["\n".join(item.texts) for item in sample]
    place = {name: settings.get(name) for name in ("device", "dtype")}
    for choice in choices(settings):
        try:
            cost = estimate_cost(choice.name, texts, rows, **place)
            yield Choice(choice.name, cost.download_bytes, cost.memory_bytes, cost.seconds)
        except Exception:  # teaching needs no estimate, and loading will say what is wrong
            yield choice


def download_since(began: float) -> Download | None:
    """The one under way, from the files in the Hub's cache. The loaders report no progress."""
    new = []
    for blob in Path(constants.HF_HUB_CACHE).glob("models--*/blobs/*"):
        with suppress(OSError):  # it is renamed once it is whole
            if (status := blob.stat()).st_mtime >= began:
                new.append((status.st_mtime, blob.parents[1].name, status.st_size, blob.suffix))
    if not (unfinished := [entry for entry in new if entry[-1] == ".incomplete"]):
        return None
    folder = max(unfinished)[1]
    size = sum(size for _, other, size, _ in new if other == folder)
    return Download(folder.rpartition("--")[2], size)
