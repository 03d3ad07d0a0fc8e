"""Which models a classifier was fitted with, and what has changed in them since."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from handful.backends import BACKENDS
from handful.backends.base import Identity
from handful.core.errors import HandfulError, listing
from handful.core.hashing import digest
from handful.core.listener import Listener
from handful.pipeline.pipeline import Pipeline
from handful.saving import old_formats
from handful.saving.recipe import recipe


@dataclass(frozen=True)
class SavedEncoder:
    revision: str | None
    identity: Identity


@dataclass(frozen=True)
class SavedModel:
    name: str | None  # None if the classifier has no language model
    dtype: str | None  # None means the device's default
    revision: str | None = None
    checksum: str = ""
    backend: str | None = None  # its name in the table of back ends
    identity: Identity = field(default_factory=dict)  # empty in format 1

    def location(self) -> str | None:
        """The name to load the model by. A folder is saved as an absolute path, and may be gone."""
        if self.backend == "remote":
            raise HandfulError(
                f"This classifier was fitted with {self.name} on a server, and does not say where "
                "to send your text. Name the server with --server URL, or in Python with "
                "load(folder, model=RemoteModel(url))."
            )
        name = self.name or ""
        is_folder = PurePosixPath(name).is_absolute() or PureWindowsPath(name).drive
        if is_folder and not Path(name).is_dir():
            raise HandfulError(
                f"This classifier's model was in {name}, and is not there now. Give its new "
                "place with --model, or in Python with load(folder, model=...)."
            )
        return self.name


def model_of(pipeline: Pipeline, dtype: str | None = None) -> SavedModel:
    if pipeline.scorer is None:
        return SavedModel(None, dtype)
    model = pipeline.scorer.backend
    kind = next((name for name, entry in BACKENDS.items() if entry.is_class_of(model)), None)
    identity = dict(model.identity)
    if pipeline.fitted.settings.chat:
        identity["chat template"] = digest(astuple(pipeline.scorer.task.prompter.frame))[:24]
    return SavedModel(model.name, dtype, model.revision, model.checksum, kind, identity)


def encoders_of(pipeline: Pipeline) -> dict[str, SavedEncoder]:
    models = pipeline.other_models.items()
    return {name: SavedEncoder(model.revision, model.identity) for name, model in models}


def fingerprint(pipeline: Pipeline, format: int | None = None) -> str:
    """A hash of the inputs of `fit`. Its results are not hashed, as their rounding varies."""
    model = model_of(pipeline)
    first = old_formats.first_fingerprint(recipe(pipeline.fitted), model.checksum, pipeline.dtype)
    encoders = [encoder.identity for encoder in encoders_of(pipeline).values()]
    return first if format == 1 else digest([first, model.identity, encoders])[:32]


def check_models(
    pipeline: Pipeline, model: SavedModel, encoders: Mapping[str, SavedEncoder], accept: bool
) -> None:
    """Refuse any model that differs from the one that was saved, unless told to `accept` it."""
    now, listener = model_of(pipeline), pipeline.listener
    moved = now.backend != model.backend  # to or from a server, whose weights cannot be compared
    check(f"model {now.name}", model, now.identity, accept or moved, listener)
    for name, other in pipeline.other_models.items():
        if name in encoders:
            check(f"model {name}", encoders[name], other.identity, accept, listener)
    # Format 1 has only a checksum, which is of the weights in the precision that they ran in.
    if not model.identity and model.checksum not in (now.checksum, now.identity.get("weights")):
        listener.warn(f"{now.name} has other weights, or another precision, than it was fitted in.")


def check(
    what: str, saved: SavedModel | SavedEncoder, now: Identity, accept: bool, listener: Listener
) -> None:
    if not (parts := list(_differences(saved.identity, now))):
        return
    then = f" (then at revision {saved.revision})" if saved.revision else ""
    changed = (
        f"The {what} has changed since this classifier was fitted{then}, in its "
        f"{listing(parts, most=5)}."
    )
    if not accept:
        raise HandfulError(
            f"{changed} Restore it, or fit the classifier again. If the change is harmless, pass "
            "accept_changes=True (--accept-changes)."
        )
    listener.warn(changed)


def _differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    """A setting that only one side has comes from another version of a library, and is ignored."""
    for name in filter(now.__contains__, before):
        if isinstance(before[name], dict) and isinstance(now[name], dict):
            if inner := list(_differences(before[name], now[name])):
                yield f"{name} ({listing(inner, most=5)})"
        elif before[name] != now[name]:
            yield name
