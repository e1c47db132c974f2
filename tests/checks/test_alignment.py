from itertools import accumulate, pairwise, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adk_edd.checks.calls.alignment import pair_any_order, pair_in_groups, pair_in_order

SIZES = st.lists(st.integers(1, 2), max_size=3)


def total(credits, pairs):
    assert len({row for row, _ in pairs}) == len({column for _, column in pairs}) == len(pairs)
    return sum(credits[row][column] for row, column in pairs)


def best_by_brute_force(credits, columns, group_of):
    """Over every pairing in which a later expected item never goes to an earlier group."""
    best = 0
    for choice in product([None, *range(columns)], repeat=len(credits)):
        pairs = [(row, column) for row, column in enumerate(choice) if column is not None]
        distinct = len({column for _, column in pairs}) == len(pairs)
        if distinct and all(group_of(one[1]) <= group_of(other[1]) for one, other in pairwise(pairs)):
            best = max(best, total(credits, pairs))
    return best


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.data(), SIZES)
def test_each_pairing_is_the_best_that_its_order_allows(data, sizes):
    columns, ends = sum(sizes), list(accumulate(sizes))
    row = st.lists(st.sampled_from([0, 0, 0.5, 0.75, 1]), min_size=columns, max_size=columns)
    credits = data.draw(st.lists(row, max_size=4))
    for pairs, group_of in (
        (pair_in_order(credits), lambda column: column),
        (pair_any_order(credits), lambda column: 0),
        (pair_in_groups(credits, sizes), lambda column: sum(column >= end for end in ends)),
    ):
        assert total(credits, pairs) == pytest.approx(best_by_brute_force(credits, columns, group_of))
        assert all(credits[row][column] for row, column in pairs)
