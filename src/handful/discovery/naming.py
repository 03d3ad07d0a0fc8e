"""A name and a description for each group.

A classifier reads both through a sentence encoder, so that encoder chooses them: a phrase is good
if its vector lies near most of its group's rows, and far from the other groups.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from handful.discovery.embedder import Embedder
from handful.discovery.grouping import unit
from handful.discovery.phrases import Phrases, stems
from handful.discovery.subjects import SUBJECTS

PHRASES = 24  # of a group, that are embedded
KEY_WORDS = 6
DESCRIBING = 3, 8  # the fewest and the most phrases of a description
QUOTES = 3
QUOTE_CHARACTERS = 200
RIVAL = 0.35  # the weight of a name's nearness to another group, against that to its own

# What a name gains or loses, as a share of the nearness of the group's best phrase.
WRITTEN = 0.3  # a language model suggested it
SUBJECT = 0.35  # it is an everyday heading, and the group is broad
RARE = -0.1  # it is neither, and under a tenth of the group's texts have it
PROPER = -0.4  # it names a person, a firm or a place, and most of the texts do not
SHARED = -0.3  # it has only words that are key to another group too
LONG = -0.04  # for each word past two


class Suggestion(NamedTuple):
    """A language model's."""

    name: str
    description: str = ""
    is_trusted: bool = False  # or else it is used only if the encoder finds it apt


class Wording(NamedTuple):
    name: str
    description: str


class Namer:
    """Words the `groups`, each of which is some positions among the texts and their vectors."""

    def __init__(
        self,
        texts: Sequence[str],
        vectors: np.ndarray,
        groups: Sequence[np.ndarray],
        embed: Embedder,
    ) -> None:
        self._texts, self._vectors, self._groups, self._embed = texts, vectors, groups, embed
        self._phrases = Phrases(texts)
        self.is_english = self._phrases.language == "en"
        self._subjects = SUBJECTS if self.is_english else []
        self._telling = [self._phrases.telling(rows, PHRASES) for rows in groups]
        self._means = np.array([vectors[rows].mean(axis=0) for rows in groups])
        self._centres = unit(self._means)

    def __len__(self) -> int:
        return len(self._groups)

    def wordings(
        self, suggestions: Sequence[Suggestion] = (), taken: Collection[str] = ()
    ) -> list[Wording]:
        """No two have one name, and none has a name that is `taken`."""
        self._embed(sorted({p for found in self._telling for p in found}) or [""], "Key words")
        suggestions = suggestions or [Suggestion("")] * len(self)
        trusted = [suggestion.name for suggestion in suggestions if suggestion.is_trusted]
        used, found = {frozenset(stems(name)) for name in (*taken, *trusted)}, []
        for group, (name, about, is_trusted) in enumerate(suggestions):
            if not is_trusted:
                numbered = (f"Topic {number}" for number in range(1, len(used) + 2))
                names = (*self._names(group, name), *numbered)
                name = _capital(next(n for n in names if frozenset(stems(n)) not in used))
                used.add(frozenset(stems(name)))
            description = " ".join(filter(None, [about, self._description(group)]))
            found.append(Wording(name, description or self.quotes(group)[0]))
        return found

    def key_words(self, group: int) -> list[str]:
        chosen, said = [], set[str]()
        for phrase in self._telling[group]:
            if not stems(phrase) <= said:
                chosen.append(self._phrases.spelled(phrase))
                said |= stems(phrase)
        return chosen[:KEY_WORDS]

    def quotes(self, group: int) -> list[str]:
        return [shortened(text) for text in self.typical(group, QUOTES)]

    def typical(self, group: int, count: int, variety: float = 0.4) -> list[str]:
        """Texts near the group's centre, and unlike each other."""
        rows = self._groups[group]
        vectors = self._vectors[rows]
        central, repeated, chosen = vectors @ self._centres[group], np.zeros(len(rows)), []
        for _ in range(min(count, len(rows))):
            chosen.append(best := int((central - variety * repeated).argmax()))
            central[best], repeated = -np.inf, np.maximum(repeated, vectors @ vectors[best])
        return [self._texts[row] for row in rows[chosen]]

    def neighbours(self, group: int) -> list[int]:
        """The other groups, the nearest first."""
        order = np.argsort(-self._centres @ self._centres[group], kind="stable")
        return [other for other in order.tolist() if other != group]

    def _names(self, group: int, written: str) -> list[str]:
        """Best first."""
        shares = self._telling[group]
        phrases = [*dict.fromkeys(filter(None, [written.lower(), *shares, *self._subjects]))]
        if not phrases:
            return []
        vectors, background = self._embed(phrases), self._embed.background
        to_rows = self._vectors[self._groups[group]] @ vectors.T - background
        near = (to_rows.mean(axis=0) + np.quantile(to_rows, 0.25, axis=0)) / 2
        rival = (np.delete(self._means, group, axis=0) @ vectors.T).max(axis=0, initial=background)
        fit = (near - RIVAL * (rival - background)) / max(near.max(), 1e-6)
        breadth = np.interp(np.linalg.norm(self._means[group]), [0.35, 0.65], [1, 0.1])
        others = (found for other, found in enumerate(self._telling) if other != group)
        theirs = [stems(" ".join(p for p in found if found[p] >= 0.3)) for found in others]
        for i, phrase in enumerate(phrases):
            share = shares.get(phrase, 0)
            heads = WRITTEN * (phrase == written.lower())
            heads += SUBJECT * breadth * (phrase in self._subjects)
            fit[i] += heads or RARE * (share < 0.1)
            fit[i] += PROPER * (share < 0.5 and self._phrases.is_proper_name(phrase))
            fit[i] += SHARED * any(stems(phrase) <= words for words in theirs)
            fit[i] += LONG * max(len(phrase.split()) - 2, 0)
        spelled = {written.lower(): written} | {name: name for name in self._subjects}
        ranked = (phrases[i] for i in np.argsort(-fit, kind="stable"))
        return [spelled.get(phrase) or self._phrases.spelled(phrase) for phrase in ranked]

    def _description(self, group: int) -> str:
        """Phrases are added while their sum comes nearer to what sets the group apart."""
        if not (own := [*self._telling[group]]):
            return ""
        phrases = [*dict.fromkeys([*own, *self._subjects])]
        vectors = self._embed(phrases)
        aim = unit(self._centres[group] - 0.5 * self._vectors.mean(axis=0))
        alone = vectors @ aim
        left = [i for i in range(len(phrases)) if i < len(own) or alone[i] > 0.8 * alone.max()]
        total, chosen = np.zeros_like(aim), list[str]()
        while left and len(chosen) < DESCRIBING[1]:
            nearness = unit(total + vectors) @ aim
            best = max(left, key=nearness.__getitem__)
            if len(chosen) >= DESCRIBING[0] and nearness[best] < unit(total) @ aim - 0.005:
                break
            total += vectors[best]
            chosen.append(self._phrases.spelled(phrases[best]))
            left = [i for i in left if not stems(phrases[i]) <= stems(phrases[best])]
        return f"About: {', '.join(chosen)}." if self.is_english else ", ".join(chosen)


def shortened(text: str, most: int = QUOTE_CHARACTERS) -> str:
    """On one line."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def _capital(name: str) -> str:
    """`iPhone` stays as it is."""
    return name[0].upper() + name[1:] if name.split()[0].islower() else name
