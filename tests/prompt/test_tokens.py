from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import CORPUS, make_tokenizer
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from handful import HandfulError
from handful.prompt.template import Template
from handful.prompt.tokens import Tokeniser

PIECES = [
    " ",
    "\n",
    "  ",
    "the",
    " film",
    "Label",
    ":",
    " good",
    "0",
    "000",
    "对",
    "é",
    ".",
    "a" * 60,
]
texts = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


def sentencepiece_style():
    backend = Tokenizer(models.BPE(unk_token="<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    trainer = trainers.BpeTrainer(vocab_size=120, special_tokens=["<unk>"], show_progress=False)
    backend.train_from_iterator([*CORPUS, "".join(PIECES)], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=backend)


@cache
def tokenizer_and_ours(kind):
    tokenizer = {
        "gpt2": lambda: AutoTokenizer.from_pretrained("openai-community/gpt2"),
        "merging": lambda: make_tokenizer(bos=True, across_spaces=True),
        "sentencepiece": sentencepiece_style,
    }[kind]()
    return tokenizer, Tokeniser(tokenizer)


@pytest.mark.parametrize("kind", ["gpt2", "merging", "sentencepiece"])
@given(head=texts, tail=texts)
def test_extending_equals_tokenising_the_whole(kind, head, tail):
    tokenizer, ours = tokenizer_and_ours(kind)
    known = ours.encode(head)
    [(kept, more)] = ours.extend(head, known, [tail])
    assert list(known[:kept] + more) == tokenizer.encode(head + tail)


def test_fields_may_be_any_column_name():
    template = Template("{{{first name}}} {a.b} {c: d}\nIs: {label}!")
    row = {"first name": "1", "a.b": "2", "c: d": "3"}
    assert template.direct(row, "yes") == ("{1} 2 3\nIs: ", "yes!")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Review: {text}\nSentiment: {label}", ("Sentiment: good\nReview: ", "x")),
        ('"{text}" It was {label}.', ('It was good.\n"', 'x"')),
        ("{text}?\nAnswer:\n{label}", ("Answer:\ngood\n", "x?")),
    ],
)
def test_channel_moves_the_label_first(text, expected):
    assert Template(text).channel({"text": "x"}, "good") == expected


@pytest.mark.parametrize(
    "text", ["{text}", "{label}", "{label} {text}", "{text} {label} {label}", "{text {label}", "{}"]
)
def test_bad_templates(text):
    with pytest.raises(HandfulError, match="template"):
        Template(text)
