"""The statistics, against SciPy, brute force and seeded simulation."""

from itertools import combinations
from random import Random
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from adk_edd.analysis.comparison import compare
from adk_edd.stats.cases import by_k, clusters, flaky, pass_rate
from adk_edd.stats.rates import Count, clustered_rate, pass_all_k, pass_at_k, wilson
from adk_edd.stats.significance import sign_flip_p
from tests.support.simulation import DROPS, SAME_AGENT, case, coverage, draw, run, share

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def counts(most):
    return st.integers(1, most).flatmap(lambda runs: st.builds(Count, st.integers(0, runs), st.just(runs)))


@seeded
@given(counts(500))
def test_wilson_agrees_with_scipy_and_is_the_interval_of_independent_cases(count):
    expected = tuple(stats.binomtest(*count).proportion_ci(method="wilson"))
    rate = clustered_rate(Count(int(index < count.passes), 1) for index in range(count.runs))
    assert wilson(*count) == pytest.approx(expected)
    assert (rate.low, rate.high) == pytest.approx(expected)


@seeded
@given(st.lists(counts(40), min_size=1, max_size=30))
def test_a_clustered_interval_is_never_narrower_than_that_of_independent_runs(own):
    rate = clustered_rate(own)
    low, high = wilson(rate.passes, rate.runs)
    assert 0 <= rate.low <= low + 1e-12
    assert high - 1e-12 <= rate.high <= 1


def test_repeats_and_variants_that_only_agree_add_no_evidence():
    parents = [case(f"c{n}", "PPPPP" if n < 15 else "FFFFF") for n in range(20)]
    rate = pass_rate([*parents, *(case(f"v{n}", "PPPPP" if n < 15 else "FFFFF", f"c{n}") for n in range(20))])
    assert (rate.runs, rate.clusters) == (200, 20)
    assert (rate.low, rate.high) == pytest.approx(wilson(15, 20))


def test_repeats_that_vary_narrow_the_interval():
    assert pass_rate(case(f"c{n}", "PPPF") for n in range(20)).low > wilson(15, 20)[0] + 0.05


@seeded
@given(counts(8), st.integers(1, 8))
def test_pass_at_k_and_pass_all_k_are_means_over_every_choice_of_k_runs(count, k):
    k = min(k, count.runs)
    choices = list(combinations([index < count.passes for index in range(count.runs)], k))
    assert pass_at_k(*count, k) == pytest.approx(mean(map(any, choices)))
    assert pass_all_k(*count, k) == pytest.approx(mean(map(all, choices)))


def test_errored_runs_are_no_evidence():
    cases = [case("a", "PPE"), case("b", "PFF"), case("c", "EEE")]
    assert pass_rate(cases).value == 3 / 5
    assert pass_rate(cases[2:]) is None
    assert [(row.k, row.cases, row.pass_all_k) for row in by_k(cases)[1:]] == [(2, 2, 0.5), (3, 1, 0)]
    assert flaky(cases) == [cases[1]]


def test_variants_cluster_by_id_by_suite_and_id_by_limit_and_through_generations():
    families = [
        [case("a", "P"), case("a1", "P", "a", suite="made"), case("a2", "P", "a1", suite="made")],
        [case("b", "P"), case("b1", "P", "s:b", suite="made")],
        [case("b", "P", suite="other")],
        [case("l1", "P", "return_window"), case("l2", "P", "return_window")],
        [case("x", "P", "y"), case("y", "P", "x")],
    ]
    cluster_of = clusters([own for family in families for own in family])
    assert [len({cluster_of[own.key] for own in family}) for family in families] == [1] * 5
    assert len(set(cluster_of.values())) == 5


@seeded
@given(st.lists(st.integers(-12, 12), min_size=2, max_size=10))
def test_the_paired_test_agrees_with_scipys_exact_permutation_test(changes):
    expected = stats.permutation_test((changes,), lambda x, axis: x.sum(axis), permutation_type="samples")
    assert sign_flip_p(changes) == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(("fixed", "broken"), [(1, 0), (0, 6), (3, 12), (7, 7), (0, 60), (9_850, 10_150)])
def test_with_single_runs_it_is_mcnemars_exact_test(fixed, broken):
    expected = stats.binomtest(fixed, fixed + broken).pvalue
    assert sign_flip_p([1] * fixed + [-1] * broken + [0] * 5) == pytest.approx(expected, rel=1e-8, abs=0)


def test_20000_changes_of_many_sizes_approach_the_normal_limit():
    random = Random(1)
    changes = [random.randint(-5, 5) for _ in range(20_000)]
    z = abs(sum(changes)) / sum(change**2 for change in changes) ** 0.5
    assert sign_flip_p(changes) == pytest.approx(2 * stats.norm.sf(z), abs=0.003)


@pytest.mark.parametrize("name", SAME_AGENT)
def test_an_agent_differs_from_itself_at_most_one_time_in_twenty(name):
    assert share(SAME_AGENT[name], ("better", "worse"), 1000) <= 0.05


@pytest.mark.parametrize("name", DROPS)
def test_a_drop_from_90_to_60_is_caught_nine_times_in_ten(name):
    assert share(DROPS[name], ("worse",), 300) >= 0.9


def test_the_clustered_interval_holds_the_true_rate():
    assert coverage(1000) >= 0.94


def test_the_advised_number_of_runs_usually_settles_it():
    base = run(*(case(f"c{n}", "FP"[n >= 6]) for n in range(20)))
    new = run(*(case(f"c{n}", "FP"[not 4 <= n < 7]) for n in range(20)))
    runs = 1 + compare(base, new).needed.more_runs
    settled = share(lambda random: (draw(random, [0.7] * 20, runs), draw(random, [0.85] * 20, runs)), ("better",), 300)
    assert 0.6 < settled < 0.95
