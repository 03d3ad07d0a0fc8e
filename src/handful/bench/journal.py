"""The outcomes of an unfinished run, so that it continues where it stopped."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from handful.bench.results import Outcome


class Journal:
    """Without a path it only saves a run from repeating itself."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._outcomes: dict[str, Outcome] = {}
        for line in path.read_bytes().splitlines() if path and path.exists() else ():
            with suppress(ValueError):  # a line that a kill cut short
                key, outcome = json.loads(line)
                self._outcomes[key] = Outcome(**outcome)

    def outcome(self, key: str, compute: Callable[[], Outcome]) -> Outcome:
        if key not in self._outcomes:
            self._outcomes[key] = outcome = compute()
            if self._path:
                with self._path.open("a", encoding="utf-8") as file:
                    # The newline comes first, so that it closes any torn line.
                    file.write("\n" + json.dumps([key, asdict(outcome)]))
        return self._outcomes[key]

    def discard(self) -> None:
        """A finished run keeps none, so that an edited method is never given old answers."""
        if self._path:
            self._path.unlink(missing_ok=True)
