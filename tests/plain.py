"""The slow, obvious twin of the engine, and some examples. None of it uses handful."""

from functools import cache
from os.path import commonprefix

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

TEXTS = [
    "the film was good",
    "a dull and slow story",
    "my card was stolen",
    "a great and warm story",
    "the food was bad",
    "billing issue again",
    "good, warm and great",
    "slow and bad food",
    "I cannot log in",
    "the story was great",
    "a bad film",
    "where is my card",
]
LABELS = ["positive", "negative", "other thing"] * 4
QUERIES = ["a warm film", "the card was slow and the story was dull", "bad", "a warm story"]


@cache
def load(name):
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    return model.eval(), AutoTokenizer.from_pretrained(name)


@torch.no_grad()
def run(name, tokens):
    """Logits and last hidden states at every position."""
    output = load(name)[0](torch.tensor([tokens]), output_hidden_states=True)
    return output.logits[0].double().numpy(), output.hidden_states[-1][0].double().numpy()


def log_probability(name, tokens, start):
    log_p = torch.tensor(run(name, tokens)[0]).log_softmax(dim=1)
    return sum(log_p[i - 1, tokens[i]].item() for i in range(start, len(tokens)))


def tokenised(name, prompt, answers):
    """Each whole string's tokens, and the place where the first of them leaves the prompt."""
    encode = load(name)[1].encode
    wholes = [encode(prompt + answer) for answer in answers]
    return wholes, len(commonprefix([encode(prompt), *wholes]))


def scores(name, prompt, answers):
    """One pass an answer, over the whole string tokenised at once."""
    wholes, start = tokenised(name, prompt, answers)
    return np.array([log_probability(name, tokens, start) for tokens in wholes])


def at_answer(name, prompt, answers):
    """The logits and the hidden state that predict the answer's first token."""
    wholes, start = tokenised(name, prompt, answers)
    logits, hidden = run(name, wholes[0][:start])
    return logits[-1], hidden[-1]
