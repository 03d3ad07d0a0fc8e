"""From an HTTP request to rows, or to a refusal that names the cause.

FastAPI's own body handling is not used. It reads the body before it checks the token, and its
refusals quote the whole input back.
"""

import codecs
import json
from collections.abc import Sequence
from typing import Any

from fastapi import HTTPException, Request
from pydantic_core import from_json

from handful.core.errors import HandfulError, listing
from handful.core.inputs import as_rows
from handful.core.rows import Row
from handful.server.limits import Limits


async def read_rows(request: Request, fields: Sequence[str], limits: Limits) -> list[Row]:
    _check_content_type(request)
    items = _items(_parse(await _body(request, limits.request_bytes)), fields)
    if len(items) > limits.queue_rows:
        raise HTTPException(
            413,
            f"There are {len(items):,} inputs, and the limit is {limits.queue_rows:,}. "
            "Split them over several requests.",
        )
    for index, item in enumerate(items):
        _check_item(item, fields, f"Input {index}")
    return [dict(row) for row in as_rows(items, fields, "Input")]


def example(fields: Sequence[str]) -> dict[str, Any]:
    """A body that this classifier takes."""
    return {"inputs": ["some text" if len(fields) == 1 else dict.fromkeys(fields, "some text")]}


def _check_content_type(request: Request) -> None:
    # Any web page can make a browser post a form to localhost, but not post JSON.
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != "application/json":
        raise HTTPException(415, "Send JSON, with the header Content-Type: application/json.")


async def _body(request: Request, most: int) -> bytes:
    too_large = HTTPException(
        413, f"The body is over the limit of {most:,} bytes. Split it over several requests."
    )
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():  # a chunked body declares no length
        body += chunk
        if len(body) > most:
            raise too_large
    return bytes(body)


def _parse(body: bytes) -> Any:
    try:  # unlike the standard parser, this one has a limit on nesting
        return from_json(body.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise HTTPException(400, f"The body is not valid JSON in UTF-8: {error}.") from error


def _items(document: Any, fields: Sequence[str]) -> list[Any]:
    shape = f"Send a body such as {json.dumps(example(fields))}."
    if not isinstance(document, dict) or not isinstance(document.get("inputs"), list):
        raise HandfulError(f'The body needs a list named "inputs". {shape}')
    if unknown := [repr(key[:40]) for key in document if key != "inputs"]:
        raise HandfulError(f"The body has the unknown key {listing(unknown)}. {shape}")
    return document["inputs"]


def _check_item(item: Any, fields: Sequence[str], where: str) -> None:
    """The library would label the spelling of any value, which here would hide a client's bug."""
    if isinstance(item, dict):
        if nested := [field for field in fields if isinstance(item.get(field), list | dict)]:
            raise HandfulError(f"{where} has a list or object in {listing(nested)}. Give it text.")
    elif not isinstance(item, str) or len(fields) > 1:
        wanted = "a string or an object" if len(fields) == 1 else "an object"
        raise HandfulError(f"{where} must be {wanted} with the fields: {listing(fields)}.")
