"""Saying in plain words why a model did not load."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import errors as hub

from handful.backends.local.memory import is_out_of_memory
from handful.core.errors import HandfulError


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn the many ways in which loading fails into one error that says which it was."""
    try:
        yield
    except HandfulError:
        raise
    except Exception as error:
        raise HandfulError(f"The model {name!r} {_diagnose(name, error)}") from error


def _diagnose(name: str, error: BaseException) -> str:
    chain: list[BaseException] = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    statuses = {getattr(getattr(e, "response", None), "status_code", None) for e in chain}
    detail = str(error).strip().partition("\n")[0]

    def caused_by(*kinds: type) -> bool:
        return any(isinstance(e, kinds) for e in chain)

    if Path(name).is_dir() and not (Path(name) / "config.json").exists():
        return "is a folder with no config.json. Give one that save_pretrained wrote."
    if caused_by(hub.GatedRepoError):
        return "is gated. Accept its terms on its Hugging Face page, then run: hf auth login"
    if caused_by(hub.RepositoryNotFoundError, hub.HFValidationError) or statuses & {401, 403, 404}:
        return (
            "was not found, as a folder or on the Hugging Face Hub. Check the spelling; "
            "if it is private, run: hf auth login"
        )
    if caused_by(
        hub.LocalEntryNotFoundError, hub.OfflineModeIsEnabled, ConnectionError, TimeoutError
    ):
        return (
            "is not on this machine, and the Hugging Face Hub is unreachable. Check the "
            "connection and HF_HUB_OFFLINE, or give a folder that holds the model."
        )
    if is_out_of_memory(error):
        return "does not fit in memory. Use a smaller model, or bfloat16 in place of float32."
    return f"could not be loaded: {detail}"
