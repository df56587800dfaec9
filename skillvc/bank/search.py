"""Ranking texts against a query with BM25."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from skillvc.bank.records import Entry

T = TypeVar("T")
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b
_WORD = re.compile(r"[^\W_]+")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_STOP_WORDS = frozenset(
    "a an and are as at be by for from in is it of on or that the this to was when with".split()  # noqa: SIM905
)


def terms(text: str) -> list[str]:
    """Split text into lower-case words, roughly stemmed."""
    return [_SUFFIX.sub("", word) for word in _WORD.findall(text.casefold()) if word not in _STOP_WORDS]


def rank(query: str, items: Sequence[T], text_of: Callable[[T], str]) -> list[tuple[float, T]]:
    """Score the items that share a term with `query`, best first."""
    wanted = set(terms(query))
    texts = [text_of(item).casefold() for item in items]
    # Splitting into words is the slow part, so texts without any of the terms skip it.
    counts = {
        index: Counter(term for term in terms(text) if term in wanted)
        for index, text in enumerate(texts)
        if any(term in text for term in wanted)
    }
    holders = Counter(term for found in counts.values() for term in found)
    rarity = {term: math.log(1 + (len(items) - n + 0.5) / (n + 0.5)) for term, n in holders.items()}
    average_length = sum(map(len, texts)) / max(len(texts), 1)
    scored = []
    for index, found in counts.items():
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(texts[index]) / average_length)
        score = sum(rarity[term] * n * (_SATURATION + 1) / (n + damping) for term, n in found.items())
        if score > 0:
            scored.append((score, items[index]))
    return sorted(scored, key=lambda pair: -pair[0])


def search_entries(query: str, entries: Sequence[Entry]) -> list[tuple[float, Entry]]:
    return rank(query, entries, lambda entry: f"{entry.content} {entry.applicability} {entry.scope}")
