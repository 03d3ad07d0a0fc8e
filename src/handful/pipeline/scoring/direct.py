from handful.pipeline.scoring.base import Scoring


class Direct(Scoring):
    """Plain in-context learning: log p(label | demonstrations, input)."""
