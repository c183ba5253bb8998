from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from benchreport.experiment.plan import balanced_order


@settings(derandomize=True)
@given(st.integers(1, 8), st.integers(1, 20), st.integers(0, 1000))
def test_every_round_has_every_variant_and_none_favours_a_position(count, rounds, seed):
    order = balanced_order(count, rounds, seed)
    assert [sorted(row) for row in order] == [list(range(count))] * rounds
    for column in zip(*order, strict=True):
        turns = [Counter(column)[variant] for variant in range(count)]
        assert max(turns) - min(turns) <= 1


def test_the_seed_decides_the_order():
    assert balanced_order(5, 3, 7) == balanced_order(5, 3, 7)
    assert len({str(balanced_order(5, 3, seed)) for seed in range(10)}) == 10
