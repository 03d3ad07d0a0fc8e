"""Which models a classifier was fitted with, and what has changed in them since."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from handful.backends import BACKENDS
from handful.backends.base import Identity
from handful.core.errors import HandfulError, listing
from handful.core.hashing import digest
from handful.pipeline.pipeline import Pipeline
from handful.saving.recipe import recipe


@dataclass(frozen=True)
class SavedEncoder:
    revision: str | None
    identity: Identity


@dataclass(frozen=True)
class SavedModel:
    name: str
    revision: str | None
    checksum: str
    dtype: str | None  # None means the device's default
    backend: str | None  # its name in the table of back ends
    identity: Identity  # empty in format 1

    def location(self) -> str:
        """The name to load the model by. A folder is saved as an absolute path, and may be gone."""
        if self.backend == "remote":
            raise HandfulError(
                f"This classifier was fitted with {self.name} on a server, and does not say where "
                "to send your text. Name the server with --server URL, or in Python with "
                "load(folder, model=RemoteModel(url))."
            )
        is_folder = PurePosixPath(self.name).is_absolute() or PureWindowsPath(self.name).drive
        if is_folder and not Path(self.name).is_dir():
            raise HandfulError(
                f"This classifier's model was in {self.name}, and is not there now. Give its new "
                "place with --model, or in Python with load(folder, model=...)."
            )
        return self.name


def model_of(pipeline: Pipeline, dtype: str | None = None) -> SavedModel:
    model = pipeline.backend
    kind = next((name for name, entry in BACKENDS.items() if entry.is_class_of(model)), None)
    identity = dict(model.identity)
    if pipeline.fitted.settings.chat:
        identity["chat template"] = digest(astuple(pipeline.prompter.frame))[:24]
    return SavedModel(model.name, model.revision, model.checksum, dtype, kind, identity)


def encoders_of(pipeline: Pipeline) -> dict[str, SavedEncoder]:
    encoders = (pipeline.encoders[name] for name in pipeline.fitted.methods.encoders())
    return {encoder.name: SavedEncoder(encoder.revision, encoder.identity) for encoder in encoders}


def fingerprint(pipeline: Pipeline) -> str:
    """A hash of the inputs of `fit`. Its results are not hashed, as their rounding varies."""
    encoders = [encoder.identity for encoder in encoders_of(pipeline).values()]
    return digest([version1_fingerprint(pipeline), model_of(pipeline).identity, encoders])[:32]


def version1_fingerprint(pipeline: Pipeline) -> str:
    """The fingerprint in checkpoints of format 1. It leaves out the tokenizer and encoders."""
    return digest([recipe(pipeline.fitted), pipeline.backend.checksum, pipeline.backend.dtype])[:32]


def changes(
    pipeline: Pipeline, model: SavedModel, encoders: Mapping[str, SavedEncoder]
) -> Iterator[str]:
    """A message for each model that differs from the one that was saved."""
    now = model_of(pipeline)
    # Format 1 has only a checksum, which is of the weights in the precision that they ran in.
    before = model.identity or (
        {} if model.checksum == now.checksum else {"weights": model.checksum}
    )
    yield from _message(f"model {now.name}", model.revision, before, now.identity)
    for name, encoder in encoders.items():
        yield from encoder_changes(name, encoder, pipeline.encoders[name].identity)


def encoder_changes(name: str, saved: SavedEncoder, now: Identity) -> Iterator[str]:
    return _message(f"sentence encoder {name}", saved.revision, saved.identity, now)


def _message(what: str, revision: str | None, before: Identity, now: Identity) -> Iterator[str]:
    if parts := list(_differences(before, now)):
        then = f" (then at revision {revision})" if revision else ""
        yield (
            f"The {what} has changed since this classifier was fitted{then}, in its "
            f"{listing(parts, most=5)}. So the answers may be wrong. Restore it, or fit the "
            "classifier again."
        )


def _differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    """A setting that only one side has comes from another version of a library, and is ignored."""
    for name in filter(now.__contains__, before):
        if isinstance(before[name], dict) and isinstance(now[name], dict):
            if inner := list(_differences(before[name], now[name])):
                yield f"{name} ({listing(inner, most=5)})"
        elif before[name] != now[name]:
            yield name
