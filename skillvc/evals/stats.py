"""Intervals and the paired test behind every verdict. Scores lie between 0 and 1."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, pvariance, stdev

ALPHA = 0.05
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)
_Z_POWER = NormalDist().inv_cdf(0.8)
_EXACT_UP_TO = 16
_RESAMPLES = 20_000
_ROUNDING = 1e-12

Interval = tuple[float, float]


def score_interval(scores: Sequence[float]) -> Interval:
    """Give a 95% interval for the mean: Wilson's for pass or fail, Student's for graded scores."""
    if not scores:
        return 0.0, 1.0
    if set(scores) <= {0, 1} or len(set(scores)) == 1:
        return _clipped(_wilson(fmean(scores), len(scores)), 0.0)
    return _clipped(_student(scores), 0.0)


def gain_interval(differences: Sequence[float]) -> Interval:
    """Give a 95% interval for the mean paired difference: Bonett and Price's, or Student's if graded."""
    if set(differences) <= {-1, 0, 1} or len(set(differences)) == 1:
        # One imagined win and one loss keep the interval honest when few tasks changed.
        padded = [*differences, 1.0, -1.0]
        mean, margin = fmean(padded), _Z * math.sqrt(pvariance(padded) / len(padded))
        return _clipped((mean - margin, mean + margin), -1.0)
    return _clipped(_student(differences), -1.0)


def paired_p_value(differences: Sequence[float]) -> float:
    """Run the two-sided sign-flip test. On pass or fail scores it is McNemar's exact test."""
    changed = [difference for difference in differences if abs(difference) > _ROUNDING]
    if len({abs(difference) for difference in changed}) <= 1:
        return _sign_test(sum(difference > 0 for difference in changed), len(changed))
    return _sign_flip_test(changed)


def tasks_needed(gain: float, changed_share: float) -> int:
    """Estimate the tasks that show a true `gain` four times in five, when this share of tasks changes."""
    share = max(changed_share, gain)
    spread = _Z * math.sqrt(share) + _Z_POWER * math.sqrt(share - gain**2)
    # The last term corrects for the exact test, which is stricter than its normal approximation.
    return math.ceil((spread / gain) ** 2 + 1 / gain)


def _sign_test(wins: int, changed: int) -> float:
    tail = sum(math.comb(changed, count) for count in range(min(wins, changed - wins) + 1))
    return min(1.0, 2 * tail / (1 << changed))


def _sign_flip_test(changed: Sequence[float]) -> float:
    import numpy as np

    exact = len(changed) <= _EXACT_UP_TO
    generator = np.random.default_rng(0)
    sums = np.zeros(1 if exact else _RESAMPLES)
    for size in sorted(map(abs, changed)):
        if exact:
            sums = np.concatenate([sums + size, sums - size])
        else:
            sums += generator.choice([size, -size], _RESAMPLES)
    extreme = int(np.count_nonzero(np.abs(sums) >= abs(sum(changed)) - _ROUNDING))
    return extreme / len(sums) if exact else (extreme + 1) / (_RESAMPLES + 1)


def _wilson(mean: float, count: int) -> Interval:
    weight = _Z**2 / count
    centre = (mean + weight / 2) / (1 + weight)
    margin = _Z * math.sqrt(mean * (1 - mean) / count + weight / (4 * count)) / (1 + weight)
    return centre - margin, centre + margin


def _student(values: Sequence[float]) -> Interval:
    from scipy.special import stdtrit

    margin = float(stdtrit(len(values) - 1, 1 - ALPHA / 2)) * stdev(values) / math.sqrt(len(values))
    return fmean(values) - margin, fmean(values) + margin


def _clipped(interval: Interval, lowest: float) -> Interval:
    return max(lowest, interval[0]), min(1.0, interval[1])
