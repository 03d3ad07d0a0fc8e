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
from handful.backends.base import Checked
from handful.backends.language import encoder_for
from handful.core.labels import Labels
from handful.heads.guided import Guided
from handful.prompt.template import label_words
from handful.readers.encoder import SentenceEncoder
from handful.readers.store import FeatureStore

CONSTANTS = Guided.constants


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/handful/features.db")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--chat", action="store_true")
    parser.add_argument("--dtype", default="int8")
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    return parser


class Unchecked(Engine):
    """Skips int8's check against float32, which would take longer than a fit on stored features."""

    def checked(self, prompts: Any) -> Checked:
        return Checked(self)


class Stored:
    def __init__(self, options: argparse.Namespace) -> None:
        warnings.simplefilter("ignore")
        options.cache.parent.mkdir(parents=True, exist_ok=True)
        self.engine, self.chat = Unchecked(options.model, dtype=options.dtype), options.chat
        self.store = FeatureStore(options.cache)

    def classifier(self, seed: int, kind: Any = FewShotClassifier, **settings: Any) -> Any:
        classifier = kind(self.engine, chat=self.chat, random_state=seed, **settings)
        classifier.feature_store = self.store
        return classifier

    def use_constants(self, changes: dict[str, Any]) -> None:
        """Those of the default's head, from now on, where they differ from its own."""
        weights = {**CONSTANTS["weights"], **changes.get("weights", {})}
        Guided.constants = {**CONSTANTS, **changes, "weights": weights}

    def entailment(self, rows: Sequence[str], classes: Sequence[str]) -> np.ndarray:
        """[rows, classes]: the log-odds by the model that the default would choose."""
        from handful.readers.entailment import Entailment  # which the last release lacks

        labels = Labels(classes, label_words(classes, None))
        reader = Entailment(Entailment.suited_to(rows), labels, "cpu", self.engine.dtype)
        return reader.blocks([{"text": row} for row in rows], self.store.read, None)["entailment"]

    def embed(self, rows: Sequence[str], *more: Sequence[str]) -> list[np.ndarray]:
        """Each list of texts, by the encoder that the default would choose for the rows."""
        place = self.engine.device, self.engine.dtype
        encoder = SentenceEncoder(encoder_for(rows), Labels([], []), *place)
        found = (self.store.read(encoder, [{"text": t} for t in texts]) for texts in (rows, *more))
        return [blocks["embeddings"][:, 0] for blocks in found]
