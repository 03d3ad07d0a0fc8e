"""The words and short phrases that set one group of texts apart from the others."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import cache

import numpy as np
import regex

from handful.backends import language

LONGEST = 3  # words of a phrase that carry meaning
_UNSPACED = r"\p{Han}\p{Katakana}ー\p{Line_Break=Complex_Context}"  # scripts that mark no words
_RUN = regex.compile(rf"[{_UNSPACED}]+")
_PIECE = regex.compile(
    rf"[{_UNSPACED}]+|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+(?:['’-][\p{{L}}\p{{M}}]+)*|\S",
    regex.VERSION1,
)
_NO_WORDS = regex.compile(r"https?://\S+|www\.\S+|\S*@\S+|&?#\d+;|&?\b(?:quot|amp|lt|gt);")
_CHARACTERS = range(2, 5)  # of a phrase in a script that marks no words
# Words that the library's list lacks. They fill a request or a sentence, and name no topic.
_FILLERS = """
    also anything anyone can't cannot could either else even ever everything get gets getting give
    go going got hello hey hi however i'd i'll i'm i've im know let let's like may might much must
    need needs ok okay one please really said says see seem seems something still sure tell thank
    thanks that's there's thing things think tried try trying u us want wanted wants way what's
    whats without would yet
"""
_NEGATIONS = {"not", "no", "never", "isn't", "wasn't", "hasn't", "didn't", "doesn't", "won't"}
_NEGATIONS |= {"haven't", "aren't"}
_DROPPED = {"my", "the", "a", "an", "your", "our", "this", "is", "was", "has", "been", "are"}
_JOINING = {"of", "to", "for", "by", "in", "on", "into", "from", "with", "and"}
_PARTICLES = {"up", "off", "out", "down", "back"}
_LISTS = {
    "de": "GERMAN", "es": "SPANISH", "fr": "FRENCH", "it": "ITALIAN", "ko": "KOREAN", "nl": "DUTCH",
    "no": "NORWEGIAN", "pt": "PORTUGUESE", "ru": "RUSSIAN", "sv": "SWEDISH", "tr": "TURKISH",
    "zh": "CHINESE",
}  # fmt: skip


class Phrases:
    """The phrases of a sheet's texts, each known by its lower case."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.language = _language(texts)
        stop = _stop_words(self.language)
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        self.of_text: list[set[str]] = []
        for text in texts:
            self.of_text.append(found := set())
            for phrase in _phrases(text, stop):
                found.add(key := phrase.lower())
                self._spellings[key][phrase] += 1
        self._texts_with = Counter(phrase for found in self.of_text for phrase in found)

    def telling(self, rows: Sequence[int] | np.ndarray, count: int) -> dict[str, float]:
        """The phrases that most mark these texts, best first, each with the share that has it."""
        inside = Counter(phrase for row in rows for phrase in self.of_text[row])
        others = max(len(self.of_text) - len(rows), 1)

        def rank(phrase: str) -> tuple[float, int, str]:
            here = inside[phrase] / len(rows)
            elsewhere = (self._texts_with[phrase] - inside[phrase] + 0.5) / (others + 1)
            weight = here * math.log(here / elsewhere) * len(phrase.split()) ** 0.7
            return -weight, -len(phrase), phrase

        repeated = [phrase for phrase, texts in inside.items() if texts > 1] or list(inside)
        ranked = sorted(repeated, key=rank)[: 3 * count]
        whole = [p for p in ranked if not _is_fragment(p, ranked, inside)]
        return {phrase: inside[phrase] / len(rows) for phrase in whole[:count]}

    def spelled(self, phrase: str) -> str:
        """In lower case, unless the texts nearly always write it otherwise."""
        uses = self._spellings.get(phrase)
        if not uses or 5 * uses[phrase] >= uses.total():
            return phrase
        return max(sorted(uses), key=uses.__getitem__)

    def is_proper_name(self, phrase: str) -> bool:
        """Whether any of its words nearly always has a capital."""
        return any(self.spelled(word) != word for word in phrase.split())


def stems(phrase: str) -> set[str]:
    """Enough of each word to match `card` with `cards`, or each character of an unspaced script."""
    if _RUN.fullmatch(phrase):
        return set(phrase)
    words = set(regex.split(r"[\s-]+", phrase.lower())) - _JOINING
    return {(word.removesuffix("s") or word)[:5] for word in words}


def _phrases(text: str, stop: Set[str]) -> Iterator[str]:
    """`activate my card` gives `activate card`, and `card hasn't arrived` `card not arrived`."""
    words = []
    for piece in _PIECE.findall(_NO_WORDS.sub(".", text).replace("’", "'")):
        if _RUN.fullmatch(piece):
            runs = (piece[i : i + n] for n in _CHARACTERS for i in range(len(piece) - n + 1))
            yield from (run for run in runs if not {run, run[0], run[-1]} & stop)
            words.append(".")
        elif (lower := piece.lower()) not in _DROPPED:
            words.append("not" if lower in _NEGATIONS - {"no"} else piece)
    for start, first in enumerate(words):
        if _carries_meaning(first, stop) or first == "not":
            yield from _phrases_from(words[start : start + LONGEST + 1], stop)


def _phrases_from(words: Sequence[str], stop: Set[str]) -> Iterator[str]:
    meaningful = 0
    for end, word in enumerate(words, 1):
        if _carries_meaning(word, stop):
            meaningful += 1
        elif word.lower() in _JOINING or word == "not":
            continue
        elif word.lower() not in _PARTICLES or not meaningful:
            return
        if meaningful <= LONGEST:
            yield " ".join(words[:end])


def _carries_meaning(word: str, stop: Set[str]) -> bool:
    return len(word) > 1 and word[0].isalpha() and word.lower() not in stop


def _is_fragment(phrase: str, others: Sequence[str], counts: Counter[str]) -> bool:
    """Whether it hardly occurs outside one longer phrase."""
    return any(
        phrase in other and phrase != other and counts[other] >= 0.85 * counts[phrase]
        for other in others
    )


def _language(texts: Sequence[str]) -> str:
    import py3langid  # takes a second to load its model

    if language.encoder_for(texts) == language.ENGLISH:
        return "en"
    return str(py3langid.classify(" ".join(text[:200] for text in texts[:200]))[0])


@cache
def _stop_words(code: str) -> frozenset[str]:
    """English ones too, as sheets in most languages hold some English."""
    from bm25s import stopwords

    own = getattr(stopwords, f"STOPWORDS_{_LISTS[code]}") if code in _LISTS else ()
    return frozenset([*stopwords.STOPWORDS_EN_PLUS, *_FILLERS.split(), *own])
