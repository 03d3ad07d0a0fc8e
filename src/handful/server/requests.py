"""From an HTTP request to rows, or to a refusal that names the cause.

FastAPI's own body handling is not used. It reads the body before it checks the token, and its
refusals quote the whole input back.
"""

import asyncio
import codecs
from collections.abc import Sequence
from typing import Any

from fastapi import HTTPException, Request
from pydantic_core import from_json

from handful.core.inputs import as_rows
from handful.core.rows import Row
from handful.server.body import body_model, example, inputs_of
from handful.server.limits import Limits


async def read_rows(request: Request, fields: Sequence[str], limits: Limits) -> list[Row]:
    _check_content_type(request)
    items = inputs_of(_parse(await _body(request, limits)), fields, limits.queue_rows)
    return [dict(row) for row in as_rows(items, fields, "Input")]


def description(fields: Sequence[str], limits: Limits) -> dict[str, Any]:
    """What `read_rows` takes, as OpenAPI's `requestBody`."""
    schema = body_model(tuple(fields), limits.queue_rows).model_json_schema()
    content = {"application/json": {"schema": schema, "example": example(fields)}}
    return {"required": True, "content": content}


def _check_content_type(request: Request) -> None:
    # Any web page can make a browser post a form to localhost, but not post JSON.
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != "application/json":
        raise HTTPException(415, "Send JSON, with the header Content-Type: application/json.")


async def _body(request: Request, limits: Limits) -> bytes:
    most = limits.request_bytes
    too_large = HTTPException(
        413, f"The body is over the limit of {most:,} bytes. Split it over several requests."
    )
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body, chunks = bytearray(), request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(chunks, b""), limits.stall_seconds):
            body += chunk
            if len(body) > most:  # a chunked body declares no length
                raise too_large
    except TimeoutError as error:
        problem = f"No more of the body came for {limits.stall_seconds:g} seconds. Send it again."
        raise HTTPException(408, problem, {"Connection": "close"}) from error
    return bytes(body)


def _parse(body: bytes) -> Any:
    try:  # unlike the standard parser, this one has a limit on nesting
        return from_json(body.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise HTTPException(400, f"The body is not valid JSON in UTF-8: {error}.") from error
