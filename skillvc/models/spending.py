"""Counting what a run spends, and holding it to its limit."""

import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from skillvc.core.text import plural
from skillvc.models.requests import Reply


@dataclass
class Spending:
    limit: int | None = None
    calls: int = 0
    cached: int = 0
    reused_tokens: int = 0  # what the cached replies once cost
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None  # US dollars, where the model's prices are known
    stages: Counter[str] = field(default_factory=Counter)  # prompt tokens
    _reserved: int = 0
    _promised: int = 0
    _changed: threading.Condition = field(default_factory=threading.Condition, repr=False)

    @property
    def remaining(self) -> int | None:
        return None if self.limit is None else self.limit - self.prompt_tokens - self.completion_tokens

    def reserve(self, tokens: int) -> bool:
        """Set aside the most that a call can cost. False if it cannot fit, even after those under way."""
        with self._changed:
            while self.remaining is not None and tokens > self.remaining - self._reserved:
                if not self._reserved:
                    return False
                self._changed.wait()
            self._reserved += tokens
            return True

    def promise(self, tokens: int) -> bool:
        """Set tokens aside for a hand-off request, which is answered after this run ends."""
        if self.remaining is not None and tokens > self.remaining - self._promised:
            return False
        self._promised += tokens
        return True

    def release(self, tokens: int) -> None:
        with self._changed:
            self._reserved -= tokens
            self._changed.notify_all()

    def count(self, stage: str, reply: Reply, prices: tuple[float, float] | None, calls: int = 1) -> None:
        with self._changed:
            self.calls += calls
            self.prompt_tokens += reply.prompt_tokens
            self.completion_tokens += reply.completion_tokens
            self.stages[stage] += reply.prompt_tokens
            if prices:
                paid = reply.prompt_tokens * prices[0] + reply.completion_tokens * prices[1]
                self.cost = (self.cost or 0.0) + paid

    def to_json(self) -> dict[str, Any]:
        return {
            "calls": self.calls,
            "cached": self.cached,
            "prompt_tokens": self.prompt_tokens,
            "completion_tokens": self.completion_tokens,
            "cost": None if self.cost is None else round(self.cost, 6),
            "prompt_tokens_by_stage": dict(self.stages),
        }

    def __str__(self) -> str:
        parts = [plural(self.calls, "call")]
        if self.calls:
            parts.append(f"{self.prompt_tokens:,} prompt and {self.completion_tokens:,} reply tokens")
        if self.cost is not None:
            parts.append(f"${self.cost:.2f}" if self.cost >= 0.01 else "under $0.01")
        if self.cached:
            parts.append(f"{plural(self.cached, 'reply', 'replies')} reused")
        return ", ".join(parts)
