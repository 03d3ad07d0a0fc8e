"""Telling that a folder holds a saved classifier, with no slow import."""

from pathlib import Path

from handful.core.errors import HandfulError

MANIFEST = "classifier.json"


def require_manifest(folder: Path) -> None:
    if not (folder / MANIFEST).is_file():
        raise HandfulError(
            f"{folder} is not a saved classifier: it has no {MANIFEST}. "
            "Make one with `handful fit`."
        )
