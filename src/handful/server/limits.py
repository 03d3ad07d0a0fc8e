from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """Past these a request is refused, so that it cannot exhaust the memory or wait for ever."""

    request_bytes: int = 10_000_000
    queue_rows: int = 4096  # accepted but not yet answered, and so also the most in one request
    stall_seconds: float = 20  # the longest pause within a body

    @property
    def queue_characters(self) -> int:
        return 20 * self.request_bytes
