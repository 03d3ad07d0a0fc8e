"""The language of some texts, which decides the models that suit them."""

import textwrap
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress

ENGLISH = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MOST = 2 / 3  # of the bytes, since a character says more in some scripts than in others
PASSAGE = 120  # characters. A word or two cannot be judged alone, so texts are joined up to this.
MARGIN = 8  # in log-likelihood. A few English words often score a bit better in another language.


def encoder_for(texts: Sequence[str]) -> str:
    return ENGLISH if is_mostly(texts, ["en"]) else MULTILINGUAL


def is_mostly(texts: Sequence[str], languages: Sequence[str]) -> bool:
    """The languages are ISO 639-1 codes."""
    # A repeat is no new evidence of a language, but would count as such.
    sample = dict.fromkeys(text[:300].lower() for text in texts[:: max(1, len(texts) // 200)])
    passages = textwrap.wrap(" ".join(sample), PASSAGE)
    sizes = [len(passage.encode(errors="replace")) for passage in passages]
    fitting = (not _languages_of(passage).isdisjoint(languages) for passage in passages)
    return sum(compress(sizes, fitting)) >= MOST * sum(sizes)


@lru_cache(maxsize=1024)  # each reader asks
def _languages_of(passage: str) -> set[str]:
    """The likeliest, and English too if it is not far behind."""
    import py3langid  # takes a second to load its model

    scores = dict(py3langid.rank(f" {passage} "))  # the spaces mark where words start and end
    best = max(scores, key=scores.__getitem__)
    return {best, "en"} if scores["en"] + MARGIN >= scores[best] else {best}
