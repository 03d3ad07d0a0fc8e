"""What the server answers. These classes also make its OpenAPI description."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, Field

from handful.jobs.labeller import Answer

Label = bool | int | float | str  # pydantic keeps the exact type of a value that matches one


class Prediction(BaseModel):
    label: Label = Field(description="The likeliest class, of the type it had in the examples.")
    confidence: float = Field(description="Its probability.")
    probabilities: dict[str, float] = Field(description="Every class's probability.")
    truncated: bool = Field(
        default=False, description="Present if the text was cut to fit the model's window."
    )

    @classmethod
    def of(cls, answer: Answer, classes: Sequence[Label]) -> Self:
        return cls(
            label=classes[answer.choice],
            confidence=answer.confidence,
            probabilities=dict(zip(map(str, classes), answer.probabilities, strict=True)),
            truncated=answer.truncated,
        )


class Predictions(BaseModel):
    predictions: list[Prediction] = Field(description="One for each input, in order.")


class Health(BaseModel):
    status: Literal["ok"]
    queued_rows: int = Field(description="The rows of all requests that are not yet answered.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause and the fix.")
