"""Finding a model's files: on this machine first, and on the Hugging Face Hub only if need be."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_url
from huggingface_hub import try_to_load_from_cache as cached

from handful.backends.local.devices import is_out_of_memory
from handful.core.errors import HandfulError

Loaded = TypeVar("Loaded")

PATIENCE = 10  # seconds, for the Hub's first answer


def load(
    name: str,
    revision: str | None,
    read: Callable[[bool], Loaded],
    optional: Sequence[str] = (),
    cache: str | None = None,
) -> Loaded:
    """Call `read(local_files_only)`, with no request to the Hub if the model is all here.

    Loaders go on in silence without the `optional` files. So the cache is trusted only if it holds
    each of them, or a note that the repository has none.
    """
    with explained(name):
        if Path(name).is_dir():
            return read(True)
        folder = snapshot(name, revision, cache)
        is_whole = folder and not _unknown(folder, optional)
        if is_whole:
            with suppress(Exception):  # such as a download that stopped among the weights
                return read(True)
        refusal = _refusal(name, revision, "config.json")
        if refusal is None or isinstance(refusal, errors.EntryNotFoundError):
            loaded = read(False)
            _note_absent(name, revision, optional, cache)
            return loaded
        # A copy of a whole repository has no notes, and offline mode takes the files as they are.
        if folder and (is_whole or not _notes(folder).exists() or constants.HF_HUB_OFFLINE):
            try:
                return read(True)
            except Exception as error:  # a loader that lacks a file can fail in almost any way
                if isinstance(error, HandfulError) or is_out_of_memory(error):
                    raise
        raise HandfulError(f"The model {name!r} {_why_not_fetched(refusal, revision)}") from refusal


def snapshot(name: str, revision: str | None, cache: str | None = None) -> Path | None:
    """The cache's folder for a Hub name, which is named after the commit."""
    with suppress(errors.HFValidationError):
        for file in () if Path(name).is_dir() else ("config.json", "modules.json"):
            if isinstance(path := cached(name, file, cache, revision), str):
                return Path(path).parent
    return None


def commit_of(name: str, revision: str | None, cache: str | None = None) -> str | None:
    """The Hub commit that a name was loaded from. A folder has none."""
    return folder.name if (folder := snapshot(name, revision, cache)) else None


def is_downloaded(name: str, revision: str | None = None, cache: str | None = None) -> bool:
    folder = snapshot(name, revision, cache)
    weights = (folder.glob(kind) for kind in ("*.safetensors", "*.bin") if folder)
    return Path(name).is_dir() or any(map(any, weights))


def file_times(name: str) -> tuple[int, ...]:
    """These change when a model's folder does. A Hub name has none."""
    files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else []
    return tuple(file.stat().st_mtime_ns for file in files)


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn the many ways in which loading fails into one error that says which it was."""
    try:
        yield
    except HandfulError:
        raise
    except Exception as error:
        if Path(name).is_dir() and not Path(name, "config.json").exists():
            problem = "is a folder with no config.json. Give one that save_pretrained wrote."
        elif is_out_of_memory(error):
            problem = "does not fit in memory. Use a smaller model, or --dtype int8 or bfloat16."
        else:
            problem = "could not be loaded: " + str(error).strip().partition("\n")[0]
        raise HandfulError(f"The model {name!r} {problem}") from error


def _notes(snapshot: Path) -> Path:
    """The cache keeps an empty file here for each that the repository is known to lack."""
    return snapshot.parents[1] / ".no_exist" / snapshot.name


def _unknown(snapshot: Path, files: Sequence[str]) -> list[str]:
    return [f for f in files if not ((snapshot / f).exists() or (_notes(snapshot) / f).exists())]


def _note_absent(name: str, revision: str | None, files: Sequence[str], cache: str | None) -> None:
    """huggingface_hub writes these notes itself, but not from the plain 404 of a mirror."""
    if folder := snapshot(name, revision, cache):
        for file in _unknown(folder, files):
            if _status(_refusal(name, revision, file)) == 404:
                with suppress(OSError):  # the cache may be read-only
                    _notes(folder).mkdir(parents=True, exist_ok=True)
                    (_notes(folder) / file).touch()


def _refusal(name: str, revision: str | None, file: str) -> Exception | None:
    """Why the Hub will not give a file. This asks once, where a loader would retry for a while."""
    try:
        get_hf_file_metadata(hf_hub_url(name, file, revision=revision), timeout=PATIENCE)
    except Exception as error:
        return error
    return None


def _status(error: Exception | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _why_not_fetched(error: Exception, revision: str | None) -> str:
    status = _status(error)
    if isinstance(error, errors.GatedRepoError):
        return "is gated. Accept its terms on its Hugging Face page, then run: hf auth login"
    if isinstance(error, errors.RevisionNotFoundError):
        return (
            f"has no revision {revision} on the Hugging Face Hub. If a saved classifier names it, "
            "give a folder that holds that revision, or fit the classifier again."
        )
    if status in (401, 404) or isinstance(error, errors.HFValidationError):
        return (
            "was not found, as a folder or on the Hugging Face Hub. Check the spelling; "
            "if it is private, run: hf auth login"
        )
    hub = f"or a proxy before it answered {status}" if status else "is unreachable"
    return (
        f"is not on this machine, or only in part, and the Hugging Face Hub {hub}. Check the "
        "connection, any firewall and HF_HUB_OFFLINE, or give a folder that holds the model."
    )
