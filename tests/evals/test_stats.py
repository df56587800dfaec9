"""The statistics, held to SciPy."""

import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from skillvc.evals.stats import gain_interval, paired_p_value, score_interval, tasks_needed

counts = st.integers(0, 400)
graded = st.lists(st.integers(-100, 100).map(lambda n: n / 100), min_size=2, max_size=9)


def scipy_sign_flip(differences, resamples=math.inf):
    return stats.permutation_test(
        (differences,), np.mean, permutation_type="samples", n_resamples=resamples, random_state=1
    ).pvalue


@given(counts, counts, counts)
def test_pass_or_fail_differences_get_mcnemars_exact_p_value(wins, losses, ties):
    assume(wins + losses)
    expected = stats.binomtest(wins, wins + losses).pvalue
    assert paired_p_value([1] * wins + [-1] * losses + [0] * ties) == pytest.approx(expected, rel=1e-9)


@given(graded)
def test_graded_differences_get_the_exact_permutation_p_value(differences):
    assume(abs(sum(differences)) > 1e-6)  # at zero, SciPy's relative tolerance splits ties by rounding
    assert paired_p_value(differences) == pytest.approx(scipy_sign_flip(differences))


def test_many_graded_differences_get_a_repeatable_estimate():
    differences = list(np.random.default_rng(3).uniform(-0.4, 0.55, 60))
    assert paired_p_value(differences) == pytest.approx(scipy_sign_flip(differences, 50_000), abs=0.01)
    assert paired_p_value(differences) == pytest.approx(paired_p_value(differences[::-1]))


@given(counts, counts)
def test_a_pass_rate_gets_wilsons_interval(passed, failed):
    assume(passed + failed)
    expected = stats.binomtest(passed, passed + failed).proportion_ci(method="wilson")
    assert score_interval([1] * passed + [0] * failed) == pytest.approx(tuple(expected), abs=1e-9)


@given(graded)
def test_graded_differences_get_students_interval(differences):
    assume(len(set(differences)) > 1 and not set(differences) <= {-1, 0, 1})
    expected = np.clip(stats.ttest_1samp(differences, 0).confidence_interval(), -1, 1)
    assert gain_interval(differences) == pytest.approx(tuple(expected), abs=1e-9)


@given(counts, counts, counts)
def test_wins_and_losses_get_bonett_and_prices_interval(wins, losses, ties):
    total = wins + losses + ties + 2
    won, lost = (wins + 1) / total, (losses + 1) / total
    spread = math.sqrt((won + lost - (won - lost) ** 2) / total)
    expected = np.clip(stats.norm.interval(0.95, won - lost, spread), -1, 1)
    assert gain_interval([1] * wins + [-1] * losses + [0] * ties) == pytest.approx(tuple(expected))


def test_no_change_has_a_p_value_of_one():
    assert paired_p_value([0, 0, 0]) == paired_p_value([]) == 1


def test_the_tasks_needed_do_give_four_chances_in_five():
    size = tasks_needed(0.05, 0.3)
    draws = np.random.default_rng(0).multinomial(size, [0.175, 0.125, 0.7], 4000)
    p_values = 2 * stats.binom.cdf(draws[:, 1], draws[:, 0] + draws[:, 1], 0.5)
    assert np.mean(p_values <= 0.05) == pytest.approx(0.8, abs=0.03)
