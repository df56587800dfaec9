"""The small wordings that messages share."""

from skillvc.core.text import abridged, day, listed


def test_a_long_list_names_its_start_and_counts_the_rest():
    assert abridged(["a", "b"], 2) == ["a", "b"]
    assert abridged(["a", "b", "c"], 2) == ["a", "b", "and 1 more"]
    assert listed(["a", "b"], 2) == "a, b"
    assert listed(["a", "b", "c", "d"], 2) == "a, b and 2 more"


def test_any_moment_has_a_day():
    assert [day(moment) for moment in (-1, 86_400)] == ["1970-01-01", "1970-01-02"]
    assert day(2**62) == day(2**37)
