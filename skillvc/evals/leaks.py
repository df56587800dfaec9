"""Finding text that an edit copied from a task or its answer, which raises a score and teaches nothing."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skillvc.core.text import decode, is_binary, one_line
from skillvc.evals.task import SkillFiles, Task

_RUN = 8  # words in a row that do not meet by chance
_SHORTEST_QUESTION = 4
_SHORTEST_ANSWER = 3
_NEARBY_WORDS = 12
_SHARED_BY = 3  # wording that this many tasks have is the suite's convention, which a skill may teach
# Scripts written without spaces count by the character.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|[^\W_]+")
_UNQUOTABLE_SCORERS = ("judge", "regex", "command")

Words = tuple[str, ...]


class Leak(NamedTuple):
    task: str
    path: str
    part: str  # "text" or "answer"
    excerpt: str

    def __str__(self) -> str:
        return f'{self.path} copies the {self.part} of task {one_line(self.task, 40)}: "{self.excerpt}"'


def find_leak(before: SkillFiles | None, after: SkillFiles, tasks: Sequence[Task]) -> Leak | None:
    """Return the first copy that `after` has and `before` lacks."""
    old = _spaced(tuple(word for file in (before or {}).values() for word in _file_words(file.data)))
    edited = {
        path: _spaced(_file_words(file.data))
        for path, file in after.items()
        if file != (before or {}).get(path)
    }
    phrases = [(task, dict(_telltale_phrases(task))) for task in tasks]
    phrase_counts = Counter(phrase for _, found in phrases for phrase in found)
    word_counts = Counter(word for task in tasks for word in set(_words(task.question)))
    for task, found in phrases:
        own_words = {word for word in _words(task.question) if word_counts[word] == 1 and _is_marked(word)}
        for path, text in edited.items():
            for phrase, part in found.items():
                if phrase_counts[phrase] < _SHARED_BY and phrase in text and phrase not in old:
                    return Leak(task.id, path, part, one_line(phrase, 80))
            if pairing := _paired_answer(task, own_words, text, old):
                return Leak(task.id, path, "answer", one_line(pairing, 80))
    return None


def _telltale_phrases(task: Task) -> Iterator[tuple[str, str]]:
    question = _words(task.question)
    if len(question) >= _SHORTEST_QUESTION:
        yield from ((run, "text") for run in _runs(question))
    for answer in map(_words, task.expected + task.checks):
        if len(answer) >= _RUN or (_is_literal(task) and _is_distinctive(answer)):
            yield from ((run, "answer") for run in _runs(answer))


def _paired_answer(task: Task, own_words: set[str], text: str, old: str) -> str:
    """Find a short answer written beside a word that only its question has: a table of answers."""
    if not _is_literal(task):
        return ""
    question = set(_words(task.question))
    for answer in map(_words, task.expected):
        if set(answer) <= question:
            continue
        known = {word for window in _windows(answer, old) for word in window}
        for window in _windows(answer, text):
            if cues := (own_words - known - set(answer)).intersection(window):
                return f"{min(cues)} ... {' '.join(answer)}"
    return ""


def _windows(phrase: Words, text: str) -> Iterator[list[str]]:
    reach = _NEARBY_WORDS * 20
    for match in re.finditer(re.escape(_spaced(phrase)), text):
        left = text[max(0, match.start() - reach) : match.start()].split()[-_NEARBY_WORDS:]
        yield left + text[match.end() : match.end() + reach].split()[:_NEARBY_WORDS]


def _is_literal(task: Task) -> bool:
    return task.scorer not in _UNQUOTABLE_SCORERS


def _is_distinctive(answer: Words) -> bool:
    digits = sum(character.isdigit() for character in "".join(answer).strip("0"))
    return len(answer) >= _SHORTEST_ANSWER or digits >= 5


def _is_marked(word: str) -> bool:
    return len(word) >= 4 or any(character.isdigit() for character in word)


def _runs(words: Words) -> Iterator[str]:
    return (_spaced(words[start : start + _RUN]) for start in range(max(1, len(words) - _RUN + 1)))


def _file_words(data: bytes) -> Words:
    return () if is_binary(data) else _words(decode(data))


def _words(text: str) -> Words:
    return tuple(_WORD.findall(text.casefold()))


def _spaced(words: Words) -> str:
    return f" {' '.join(words)} "
