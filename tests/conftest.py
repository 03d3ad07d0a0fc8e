import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    from tiny import save_tiny

    return save_tiny(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A random BERT, which sentence-transformers pools by the mean."""
    import torch
    from tiny import make_tokenizer
    from transformers import BertConfig, BertModel

    folder = tmp_path_factory.mktemp("encoder")
    tokenizer = make_tokenizer(chat_template=None)
    tokenizer.pad_token = tokenizer.eos_token
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = BertConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
        BertModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_entailment(tmp_path_factory):
    """A random DeBERTa, whose log-odds are all near 0."""
    from tiny import save_entailment

    return save_entailment(tmp_path_factory.mktemp("entailment"))


@pytest.fixture(scope="session", autouse=True)
def quick_entailment(tiny_entailment):
    """In this process the tiny entailment model stands in for the default ones, to save minutes."""
    from handful.readers.entailment import Entailment

    real = Entailment.suited_to
    Entailment.suited_to = staticmethod(lambda _texts: tiny_entailment)
    return real


@pytest.fixture
def real_entailment(quick_entailment, monkeypatch):
    target = "handful.readers.entailment.Entailment.suited_to"
    monkeypatch.setattr(target, staticmethod(quick_entailment))


@pytest.fixture(scope="session")
def engine(tiny_model):
    from handful import Engine

    return Engine(tiny_model, device="cpu")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the data sets in ../shared/data")
    return folder
