"""What a back end may be able to give, and so what a method may need."""

from enum import Enum


class Capability(Enum):
    """Each value is the wording for a message."""

    LABEL_SCORES = "the scores of whole labels"
    TEXT_SCORES = "the score of a long text"
    LAST_STATE = "the last hidden state"
    INNER_STATES = "the states of inner layers"
    FULL_LOGITS = "logits over the whole vocabulary"
    OUTPUT_WEIGHTS = "the weights of the output layer"
