"""Scorers that compare an answer's text with the expected one."""

import re
import string
import unicodedata
from collections import Counter

from skillvc.core.text import one_line
from skillvc.evals.task import Attempt, Grade, Task

_TAGGED = re.compile(r"<(answer|final_answer)>((?:(?!<\1>).)*?)</\1>", re.I | re.S)
_NUMBER = re.compile(
    r"(?:(?<![\w.])-[$€£]?)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d+)?", re.I
)
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_ROUNDING = 1e-9


def tagged_answer(reply: str) -> str | None:
    """Give the text in the last `<answer>` tag, if there is one."""
    found = _TAGGED.findall(reply)
    return found[-1][1].strip() if found else None


def final_answer(reply: str) -> str:
    tagged = tagged_answer(reply)
    return reply.strip() if tagged is None else tagged


def pass_or_fail(passed: bool, task: Task, given: str) -> Grade:
    if passed:
        return Grade(1.0)
    return Grade(0.0, f"expected {one_line(' or '.join(task.expected), 200)!r}, got {one_line(given, 200)!r}")


def exact(task: Task, attempt: Attempt) -> Grade:
    given = final_answer(attempt.answer)
    return pass_or_fail(_canonical(given) in map(_canonical, task.expected), task, given)


def normalized(task: Task, attempt: Attempt) -> Grade:
    given = final_answer(attempt.answer)
    return pass_or_fail(plain_words(given) in map(plain_words, task.expected), task, given)


def contains(task: Task, attempt: Attempt) -> Grade:
    given = _canonical(attempt.answer).casefold()
    return pass_or_fail(
        any(_canonical(each).casefold() in given for each in task.expected), task, attempt.answer
    )


def f1(task: Task, attempt: Attempt) -> Grade:
    given = final_answer(attempt.answer)
    score = max(_token_f1(plain_words(given), plain_words(each)) for each in task.expected)
    return pass_or_fail(score == 1, task, given)._replace(score=score)


def numeric(task: Task, attempt: Attempt) -> Grade:
    """Compare the answer's last number, within the task's relative `tolerance`."""
    given = final_answer(attempt.answer)
    tolerance = task.details.get("tolerance", 0.0) + _ROUNDING
    wanted = [numbers_in(each)[-1] for each in task.expected]
    close = any(
        abs(last - want) <= tolerance * abs(want) for last in numbers_in(given)[-1:] for want in wanted
    )
    return pass_or_fail(close, task, given)


def regex(task: Task, attempt: Attempt) -> Grade:
    given = _canonical(attempt.answer)
    return pass_or_fail(any(re.search(pattern, given, re.M) for pattern in task.expected), task, given)


def plain_words(text: str) -> list[str]:
    """Drop letter case, punctuation and articles, as SQuAD's metric does."""
    bare = _canonical(text).lower().translate(_NO_PUNCTUATION)
    # An answer such as "A" or "?" has no words left, and must not equal an empty reply.
    return _ARTICLES.sub(" ", bare).split() or bare.split() or text.split()


def numbers_in(text: str) -> list[float]:
    found = _NUMBER.findall(text.replace("\u2212", "-"))
    return [float(re.sub("[,$€£]", "", number)) for number in found]


def _canonical(text: str) -> str:
    return "\n".join(line.rstrip() for line in unicodedata.normalize("NFC", text).strip().split("\n"))


def _token_f1(given: list[str], wanted: list[str]) -> float:
    shared = (Counter(given) & Counter(wanted)).total()
    return 2 * shared / (len(given) + len(wanted)) if shared else 0.0
