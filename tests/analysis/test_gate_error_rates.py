"""How often the gate is wrong, in seeded simulations through its own code."""

import pytest

from tests.support.simulation import BREAKS, UNCHANGED, exit_codes


@pytest.mark.parametrize("runs", [(1, 1), (3, 3)])
def test_an_unchanged_agent_is_stopped_at_most_one_time_in_twenty(runs):
    # The suites are pooled, because a quick test has too few trials of any one of them.
    stopped = total = 0
    for seed, scenario in enumerate(UNCHANGED.values()):
        trials = {10: 40, 40: 15, 200: 4}[len(scenario[0])]
        stopped += trials * (1 - exit_codes(scenario, runs, trials, seed)[0][0])
        total += trials
    assert stopped / total <= 0.05


@pytest.mark.parametrize("runs", [(1, 1), (3, 3)])
@pytest.mark.parametrize("name", [name for name in BREAKS if "to 0%" in name])
def test_cases_that_break_outright_are_caught(name, runs):
    assert exit_codes(BREAKS[name], runs, 20)[0][1] >= 0.95


def test_a_fall_to_one_pass_in_five_is_mostly_caught():
    assert exit_codes(BREAKS["1 of 10 cases, from 100% to 20%"], (3, 3), 100)[0][1] >= 0.8
