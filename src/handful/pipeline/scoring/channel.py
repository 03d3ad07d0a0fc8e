from handful.pipeline.scoring.base import Scoring


class Channel(Scoring):
    """Min et al. 2022: log p(input | demonstrations, label), with every label written first."""

    label_first = True
