"""The predicate language. It is parsed into these values, and nothing in it is ever executed."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, get_args

import re2

from skillvc.core.errors import SkillvcError
from skillvc.core.text import one_line
from skillvc.trajectories.model import Kind

ROLE_ACTIONS = tuple(
    f"{role}_{kind}" for kind in ("read", "edit") for role in ("source", "test", "docs", "scratch")
)
ACTIONS: tuple[str, ...] = (*get_args(Kind), *ROLE_ACTIONS)
_TEXT_SELECTORS = ("matches", "command")
_COMPARISONS = (">=", "<=", "==", "!=", ">", "<")
_TOKEN = re.compile(r"""\s*(r?"(?:[^"\\]|\\.)*"|r?'(?:[^'\\]|\\.)*'|\w+|[<>=!]=|\S)""", re.DOTALL)
_LONGEST, _DEEPEST = 2000, 20


class BadPredicate(SkillvcError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            "bad-predicate",
            f"The predicate is not valid: {cause}.",
            "`skillvc rules test --help` lists the forms.",
        )


@dataclass(frozen=True)
class Selector:
    """Picks some of a run's actions. As a predicate, it is true when there is one."""

    name: str
    argument: str | None = None  # a regex, or the words of `command`
    end: str = ""  # "first_" or "last_" keeps only that one

    def __str__(self) -> str:
        if self.argument is None:
            return self.end + self.name
        quoted = re.sub(r'\\.|"', lambda match: '\\"' if match[0] == '"' else match[0], self.argument)
        return f'{self.end}{self.name}("{quoted}")'


@dataclass(frozen=True)
class Order:
    relation: str  # before or after
    subject: Selector
    anchor: Selector

    def __str__(self) -> str:
        return f"{self.relation}({self.subject}, {self.anchor})"


@dataclass(frozen=True)
class Count:
    subject: Selector
    comparison: str
    bound: int

    def __str__(self) -> str:
        return f"count({self.subject}) {self.comparison} {self.bound}"


@dataclass(frozen=True)
class Logic:
    operator: str  # and, or, not
    operands: tuple["Predicate", ...]

    def __str__(self) -> str:
        parts = [f"({part})" if isinstance(part, Logic) else str(part) for part in self.operands]
        return f"not {parts[0]}" if self.operator == "not" else f" {self.operator} ".join(parts)


Predicate = Selector | Order | Count | Logic


def complexity(predicate: Predicate) -> int:
    """Count the conditions that a predicate adds to a bare action."""
    if isinstance(predicate, Logic):
        return len(predicate.operands) - 1 + sum(map(complexity, predicate.operands))
    return 0 if isinstance(predicate, Selector) else 1


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> Any:
    """Compile with RE2, whose time is linear in the text whatever the pattern. Case is ignored."""
    options = re2.Options()
    options.case_sensitive, options.log_errors, options.never_capture = False, False, True
    try:
        return re2.compile(pattern.encode("utf-8", "replace"), options)
    except re2.error as error:
        cause = error.args[0].decode("utf-8", "replace") if isinstance(error.args[0], bytes) else error
        raise BadPredicate(
            f"in the regex, {one_line(str(cause), 80)} (there is no look-around or back-reference;"
            " join predicates with `and` and `not` instead)"
        ) from error


def parse_predicate(text: str) -> Predicate:
    if len(text) > _LONGEST:
        raise BadPredicate(f"it is longer than {_LONGEST} characters")
    parser = _Parser(_TOKEN.findall(text.strip()))
    predicate = parser.either(0)
    parser.expect("")
    return predicate


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._left = tokens[::-1]

    def either(self, depth: int) -> Predicate:
        operands = [self._both(depth)]
        while self._accept("or"):
            operands.append(self._both(depth))
        return Logic("or", tuple(operands)) if operands[1:] else operands[0]

    def expect(self, *wanted: str) -> str:
        if (token := self._take()) not in wanted:
            raise _unexpected(" or ".join(f"`{word}`" if word else "the end" for word in wanted), token)
        return token

    def _both(self, depth: int) -> Predicate:
        operands = [self._atom(depth)]
        while self._accept("and"):
            operands.append(self._atom(depth))
        return Logic("and", tuple(operands)) if operands[1:] else operands[0]

    def _atom(self, depth: int) -> Predicate:
        if depth > _DEEPEST:
            raise BadPredicate("it is nested too deeply")
        if self._accept("not"):
            return Logic("not", (self._atom(depth + 1),))
        if self._accept("("):
            inner = self.either(depth + 1)
            self.expect(")")
            return inner
        for relation in ("before", "after"):
            if self._accept(relation):
                return Order(relation, *self._selectors(2))
        if self._accept("occurs"):
            return self._selectors(1)[0]
        if self._accept("count"):
            subject, comparison, bound = self._selectors(1)[0], self.expect(*_COMPARISONS), self._take()
            if not bound.isdecimal() or len(bound) > 9:
                raise _unexpected("a whole number", bound)
            return Count(subject, comparison, int(bound))
        return self._selector()

    def _selectors(self, number: int) -> list[Selector]:
        selectors = []
        for opening in ("(", ",")[:number]:
            self.expect(opening)
            selectors.append(self._selector())
        self.expect(")")
        return selectors

    def _selector(self) -> Selector:
        word = self._take().lower()
        end = next((prefix for prefix in ("first_", "last_") if word.startswith(prefix)), "")
        name = word.removeprefix(end)
        if name not in (*ACTIONS, *_TEXT_SELECTORS):
            raise _unexpected(f"one of {', '.join((*_TEXT_SELECTORS, *ACTIONS))}", word)
        if name in _TEXT_SELECTORS:
            self.expect("(")
        elif not self._accept("("):
            return Selector(name, None, end)
        argument = self._string()
        self.expect(")")
        if name != "command":
            compile_pattern(argument)
        elif not argument.strip():
            raise BadPredicate("`command` needs a program")
        return Selector(name, argument, end)

    def _string(self) -> str:
        token = self._take()
        text = token.removeprefix("r")
        if len(text) < 2 or text[0] not in "\"'":
            raise _unexpected("a quoted text", token)
        # Backslashes belong to the regex, but for one before a quote.
        return re.sub(r"\\(.)", lambda match: match[1] if match[1] in "\"'" else match[0], text[1:-1])

    def _take(self) -> str:
        return self._left.pop() if self._left else ""

    def _accept(self, word: str) -> bool:
        return bool(self._left and self._left[-1].lower() == word and self._left.pop())


def _unexpected(wanted: str, token: str) -> BadPredicate:
    return BadPredicate(f"expected {wanted}, found {f'`{one_line(token, 40)}`' if token else 'the end'}")
