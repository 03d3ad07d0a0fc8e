"""Notices and progress, all on standard error."""

import sys

from tqdm import tqdm


def say(message: str) -> None:
    """Print a line without tearing a progress bar."""
    tqdm.write(message, file=sys.stderr)


def progress(total: int | None, unit: str = "rows", initial: int = 0) -> tqdm:
    """A bar with a time estimate. In a log file it is redrawn only twice a minute."""
    interval = 0.2 if sys.stderr.isatty() else 30.0
    return tqdm(
        total=total,
        initial=initial,
        unit=f" {unit}",
        file=sys.stderr,
        mininterval=interval,
        maxinterval=max(interval, 10.0),
        smoothing=0.1,
    )
