import pytest
import torch
from tiny import make_tokenizer
from transformers import BertConfig, BertModel


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A random BERT, which sentence-transformers pools by the mean."""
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
