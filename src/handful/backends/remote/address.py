"""A server's URL, and the key that goes with it."""

import ipaddress
import os
from contextlib import suppress

import httpx

from handful.core.errors import HandfulError

KEY_VARIABLE = "HANDFUL_API_KEY"


def parse(text: str) -> httpx.URL:
    """No message repeats the text, which may hold a password."""
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, TypeError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise HandfulError("Give the server as a URL, such as http://127.0.0.1:8080.")
    if url.userinfo or url.query or url.fragment:
        raise HandfulError(
            f"The server's URL may hold only a host, a port and a path. Put a key in "
            f"${KEY_VARIABLE}."
        )
    return url


def is_loopback(url: httpx.URL) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(url.host).is_loopback
    return url.host == "localhost"


def key_for(url: httpx.URL) -> str:
    """OpenAI's own variable is often set for other programs, so it goes to OpenAI alone."""
    is_openai = (url.scheme, url.host) == ("https", "api.openai.com")
    names = [KEY_VARIABLE, "OPENAI_API_KEY"] if is_openai else [KEY_VARIABLE]
    for name in names:
        if key := os.environ.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise HandfulError(f"${name} has characters that no key has. Set it again.")
            return key
    return ""
