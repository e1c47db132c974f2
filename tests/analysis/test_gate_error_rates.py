"""How often the gate is wrong, in seeded simulations through its own code."""

import pytest

from tests.support.simulation import BREAKS, UNCHANGED, exit_codes


@pytest.mark.parametrize("runs", [(1, 1), (3, 3)])
@pytest.mark.parametrize(("count", "trials"), [(10, 40), (40, 15), (200, 4)])
def test_an_unchanged_agent_is_stopped_at_most_one_time_in_twenty(count, trials, runs):
    suites = [scenario for name, scenario in UNCHANGED.items() if name.startswith(f"{count} ")]
    assert sum(exit_codes(scenario, runs, trials)[0][0] for scenario in suites) / len(suites) >= 0.95


@pytest.mark.parametrize("runs", [(1, 1), (3, 3)])
@pytest.mark.parametrize("name", [name for name in BREAKS if "to 0%" in name])
def test_cases_that_break_outright_are_caught(name, runs):
    assert exit_codes(BREAKS[name], runs, 20)[0][1] >= 0.95


def test_a_fall_to_one_pass_in_five_is_mostly_caught():
    assert exit_codes(BREAKS["1 of 10 cases, from 100% to 20%"], (3, 3), 100)[0][1] >= 0.8
