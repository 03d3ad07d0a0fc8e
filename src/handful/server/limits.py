from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """Past these a request is refused at once, before it can exhaust the memory."""

    request_bytes: int = 10_000_000
    queue_rows: int = 4096  # accepted but not yet answered, and so also the most in one request

    @property
    def queue_characters(self) -> int:
        return 20 * self.request_bytes
