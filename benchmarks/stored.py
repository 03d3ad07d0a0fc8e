"""A model whose features are kept on disk, so that a rerun with another head reads no row."""

import argparse
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from common import DATA

from handful import Engine, FewShotClassifier
from handful.backends import DEFAULT_MODEL
from handful.backends.encoder import shared_encoder
from handful.backends.language import encoder_for
from handful.core.feature_store import FeatureStore
from handful.core.hashing import row_key


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/handful/features.db")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--chat", action="store_true")
    parser.add_argument("--dtype", default="bfloat16")
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    return parser


class Stored:
    def __init__(self, options: argparse.Namespace) -> None:
        warnings.simplefilter("ignore")
        options.cache.parent.mkdir(parents=True, exist_ok=True)
        self.engine, self.chat = Engine(options.model, dtype=options.dtype), options.chat
        self.store = FeatureStore(options.cache)

    def classifier(self, seed: int, kind: Any = FewShotClassifier, **settings: Any) -> Any:
        classifier = kind(self.engine, chat=self.chat, random_state=seed, **settings)
        classifier.feature_store = self.store
        return classifier

    def embed(self, rows: Sequence[str], *more: Sequence[str]) -> list[np.ndarray]:
        """Each list of texts, by the encoder that the default would choose for the rows."""
        name = encoder_for(rows)

        def embed(texts: Sequence[str]) -> np.ndarray:
            def read(some: list[int]) -> dict[str, np.ndarray]:
                return {"vectors": shared_encoder(name, "cpu").embed([texts[i] for i in some])}

            return self.store.fetch([row_key(name, {"text": t}) for t in texts], read)["vectors"]

        return [embed(texts) for texts in (rows, *more)]
