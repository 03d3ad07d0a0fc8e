"""The only code that runs the language model. It takes token ids and knows nothing of labels."""

from handful.engine.engine import Engine
from handful.engine.states import Request, States

__all__ = ["Engine", "Request", "States"]
