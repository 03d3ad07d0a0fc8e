"""The optional bearer token."""

import re
import secrets
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from handful.core.errors import HandfulError

Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def check_token(token: str) -> None:
    """An empty token is usually an unset shell variable, and must not leave the server open."""
    if not re.fullmatch(r"[!-~]+", token):
        raise HandfulError(
            "The token is empty, or holds a space or a character outside ASCII. "
            "Make one with: python -c 'import secrets; print(secrets.token_urlsafe())'"
        )


def requiring(token: str) -> Callable[[Credentials], Awaitable[None]]:
    """A FastAPI dependency that refuses every request without this token."""
    check_token(token)

    async def authorise(given: Credentials) -> None:
        # In constant time, so that how long a refusal takes says nothing about the token.
        if not (given and secrets.compare_digest(given.credentials.encode(), token.encode())):
            raise HTTPException(
                401,
                "The token is missing or wrong. Send the header Authorization: Bearer TOKEN.",
                {"WWW-Authenticate": "Bearer"},
            )

    return authorise
