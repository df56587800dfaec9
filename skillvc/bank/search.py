"""Ranking texts against a query with BM25."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import TypeVar

from skillvc.bank.records import Entry

T = TypeVar("T")
Posting = tuple[int, int, int]  # a text's position, how often it holds the term, and its length
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b
_WORD = re.compile(r"[^\W_]+")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_STOP_WORDS = frozenset(
    "a an and are as at be by for from in is it of on or that the this to was when with".split()  # noqa: SIM905
)


def terms(text: str) -> list[str]:
    """Split text into lower-case words, roughly stemmed."""
    return [_stem(word) for word in _WORD.findall(text.casefold()) if word not in _STOP_WORDS]


def rank(query: str, items: Sequence[T], text_of: Callable[[T], str]) -> list[tuple[float, T]]:
    """Score the items that share a term with `query`, best first."""
    wanted = set(terms(query))
    texts = [text_of(item).casefold() for item in items]
    postings: dict[str, list[Posting]] = defaultdict(list)
    for index, text in enumerate(texts):
        # Splitting into words is the slow part, so texts without any of the terms skip it.
        if any(term in text for term in wanted):
            for term, count in Counter(term for term in terms(text) if term in wanted).items():
                postings[term].append((index, count, len(text)))
    in_order = [postings[term] for term in sorted(postings)]
    return [(score, items[index]) for score, index in best_first(in_order, len(texts), sum(map(len, texts)))]


def best_first(
    postings: Iterable[Sequence[Posting]], texts: int, total_length: int
) -> list[tuple[float, int]]:
    """Score texts from the postings of each of a query's terms."""
    scores: dict[int, float] = defaultdict(float)
    fixed = _SATURATION * (1 - _LENGTH_WEIGHT)
    by_length = _SATURATION * _LENGTH_WEIGHT * texts / max(total_length, 1)
    for holders in postings:
        weight = math.log(1 + (texts - len(holders) + 0.5) / (len(holders) + 0.5)) * (_SATURATION + 1)
        for index, count, length in holders:
            scores[index] += weight * count / (count + fixed + by_length * length)
    return [(scores[index], index) for index in sorted(sorted(scores), key=scores.__getitem__, reverse=True)]


def searched_text(entry: Entry) -> str:
    return f"{entry.content} {entry.applicability} {entry.scope}"


def search_entries(query: str, entries: Sequence[Entry]) -> list[tuple[float, Entry]]:
    return rank(query, entries, searched_text)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return _SUFFIX.sub("", word)
