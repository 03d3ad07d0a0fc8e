"""Which sentence encoder suits a text's language."""

from collections.abc import Sequence

ENGLISH = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_SHARE = 2 / 3  # of the characters, below which the multilingual encoder is taken


def encoder_for(texts: Sequence[str]) -> str:
    import py3langid  # takes a second to load its model

    sample = [text[:300] for text in texts[:: max(1, len(texts) // 200)]]
    english = sum(len(text) for text in sample if py3langid.classify(text)[0] == "en")
    return ENGLISH if english >= ENGLISH_SHARE * sum(map(len, sample)) else MULTILINGUAL
