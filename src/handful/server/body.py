"""The body of a request to /predict. One model checks it and describes it in OpenAPI."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema, create_model

from handful.core.errors import HandfulError, listing

# No list or object: the library would label its spelling, which would hide a client's bug.
Cell = str | bool | int | float | None


@cache
def body_model(fields: tuple[str, ...], most_inputs: int) -> type[BaseModel]:
    # Aliases, because a field may have any name, even one that pydantic keeps for itself.
    cells: dict[str, Any] = {f"f{i}": (Cell, Field(alias=name)) for i, name in enumerate(fields)}
    model = create_model("Row", **cells)
    row: Any = Annotated[model, WithJsonSchema(model.model_json_schema())]  # inline, with no $ref
    item = row if len(fields) > 1 else str | row
    inputs = (list[item], Field(max_length=most_inputs, fail_fast=True))  # type: ignore[valid-type]
    return create_model("Body", __config__=ConfigDict(extra="forbid"), inputs=inputs)


def example(fields: Sequence[str]) -> dict[str, Any]:
    """A body that this classifier takes."""
    return {"inputs": ["some text" if len(fields) == 1 else dict.fromkeys(fields, "some text")]}


def inputs_of(document: Any, fields: Sequence[str], most_inputs: int) -> list[Any]:
    """The texts or objects in a parsed body."""
    try:
        body = body_model(tuple(fields), most_inputs).model_validate(document)
    except ValidationError as error:
        raise _refusal(error, fields) from error
    return list(body.model_dump(by_alias=True)["inputs"])


def _refusal(error: ValidationError, fields: Sequence[str]) -> Exception:
    """pydantic's own message would quote the input back, and names no fix."""
    shape = f"Send a body such as {json.dumps(example(fields))}."
    faults = error.errors(include_url=False, include_input=False)
    # A string or an object fails as both. The second fault is the one that says more.
    fault = [fault for fault in faults if fault["loc"][:2] == faults[0]["loc"][:2]][-1]
    kind, (_, *place) = fault["type"], fault["loc"] or ("",)
    if kind == "too_long":
        found, most = fault["ctx"]["actual_length"], fault["ctx"]["max_length"]
        fix = "Split them over several requests."
        return HTTPException(413, f"There are {found:,} inputs, and the limit is {most:,}. {fix}")
    if kind == "extra_forbidden":
        unknown = [repr(str(fault["loc"][0])[:40]) for fault in faults]
        return HandfulError(f"The body has the unknown key {listing(unknown)}. {shape}")
    if not place:
        return HandfulError(f'The body needs a list named "inputs". {shape}')
    if kind == "model_type":
        wanted = "a string or an object" if len(fields) == 1 else "an object"
        problem = f"must be {wanted} with the fields: {listing(fields)}."
    elif kind == "missing":
        problem = f"lacks the field {place[-1]}. {shape}"
    else:
        problem = f"has a list or object in {place[-2]}. Give it text."
    return HandfulError(f"Input {place[0]} {problem}")
