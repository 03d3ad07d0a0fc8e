"""A Hugging Face cache in which the Hub names that the release uses are tiny random models."""

import importlib
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from huggingface_hub import constants

FIXTURES = Path(__file__).parents[1] / "fixtures" / "release-0.1.0"
REVISION = "1" * 40
STAND_INS = {
    "HuggingFaceTB/SmolLM2-360M": "model",
    "openai-community/gpt2": "model",
    "sentence-transformers/all-MiniLM-L6-v2": "encoder",
    "sentence-transformers/all-mpnet-base-v2": "encoder",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "encoder",
    "intfloat/e5-small-v2": "encoder",
}


@contextmanager
def tiny_hub(cache):
    # A library may copy the Hub's settings when it is imported, and must not keep those below.
    importlib.import_module("datasets")
    importlib.import_module("sentence_transformers")
    for name, stand_in in STAND_INS.items():
        repository = cache / f"models--{name.replace('/', '--')}"
        shutil.copytree(FIXTURES / stand_in, repository / "snapshots" / REVISION)
        (repository / "refs").mkdir()
        (repository / "refs" / "main").write_text(REVISION)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "HF_HUB_CACHE", str(cache))
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        patch.delenv("SENTENCE_TRANSFORMERS_HOME", raising=False)
        # The fixtures are in float32, which is the default only without a GPU.
        patch.setattr("torch.cuda.is_available", lambda: False)
        patch.setattr("torch.backends.mps.is_available", lambda: False)
        forget_loaded_models()
        try:
            yield
        finally:
            forget_loaded_models()


def forget_loaded_models():
    """Other tests load the real models under the same names, so empty every functools cache."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "handful":
            for value in list(vars(module).values()):
                if hasattr(type(value), "cache_clear"):
                    value.cache_clear()
