"""The listening socket. It is opened here and not by uvicorn, so that a port in use is found
before the model loads."""

import errno
import ipaddress
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from handful.core.errors import HandfulError


class Port:
    """Bound at once, but refusing connections until `listen`. Number 0 takes any free port."""

    def __init__(self, host: str, number: int) -> None:
        self._wanted = f"port {number} of {host}"
        with self._explained():
            found = socket.getaddrinfo(host, number, type=socket.SOCK_STREAM)
            family, kind, protocol, _, address = min(found)  # IPv4, where a name has both
            # asyncio turns off Nagle's delay only if the socket names its protocol.
            self.socket = socket.socket(family, kind, protocol)
            if os.name == "posix":  # allows a quick restart; on Windows it would allow sharing
                self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                self.socket.bind(address)
            except OSError:
                self.close()
                raise

    @property
    def url(self) -> str:
        host, number = self.socket.getsockname()[:2]
        return f"http://[{host}]:{number}" if ":" in host else f"http://{host}:{number}"

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback

    def listen(self) -> None:
        with self._explained():  # another server may have started since `bind`
            self.socket.listen()

    def close(self) -> None:
        self.socket.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, UnicodeError) as error:
            if getattr(error, "errno", None) == errno.EADDRINUSE:
                problem = "it is already in use. Stop what uses it, or choose another with --port"
            else:
                problem = f"{error}. Check --host and --port"
            raise HandfulError(f"Cannot listen on {self._wanted}: {problem}.") from error
