from collections import Counter

import numpy as np
import pytest

from instaware.model.gaussian import Belief
from instaware.records import Run, Setting
from instaware.selection.layout import Layout
from instaware.selection.menu import Menu
from instaware.selection.planner import Planner
from instaware.selection.survival import EXPONENTIAL_SD, survival
from instaware.space import Space

LAYOUT = Layout({"walk": Space((), lambda p: [p["x"]], ((), (0,))), "tree": Space()}, {"tree"})
WALKS = [Setting("walk", {"x": x}) for x in (-1, 0, 1)]
TREE = Setting("tree", {})


def shares(settings, mean, deviation, slices=40):
    """Of the time, if every slice fails. The terms: walk's level and slope, tree's, solvable."""
    belief = Belief(np.array(mean, float), np.diag(np.square(deviation)))
    planner = Planner(Menu(LAYOUT, settings), belief, np.full(3, EXPONENTIAL_SD**2))
    runs = {}
    for _ in range(slices):
        cost = max(0.01, 0.2 * sum(run.cost for run in runs.values()))
        step = planner.next(list(runs.values()), list(runs.values()), [], cost, np.inf)
        runs.setdefault(step.setting, Run(step.setting, 0)).cost += cost
    total = sum(run.cost for run in runs.values())
    return Counter({setting: run.cost / total for setting, run in runs.items()})


def test_survival_matches_simulated_exponential_runs():
    random = np.random.default_rng(0)
    means = 10 ** (random.normal(-1, 0.7, 200_000) + 0.251)
    costs = np.array([0.001, 0.05, 0.5, 3])
    simulated = (random.exponential(means) > costs[:, None]).mean(1)
    predicted = survival(costs, np.array(-1), np.array(0.49), np.array(EXPONENTIAL_SD**2))
    assert predicted == pytest.approx(simulated, abs=0.01)


def test_a_sure_model_keeps_to_one_setting():
    assert shares(WALKS, [2, 1, 0, 3], [0.3, 0.05, 1, 0.1])[WALKS[0]] == 1


def test_an_unsure_model_shares_time_among_opposite_settings():
    spent = shares(WALKS, [2, 0.1, 0, 3], [0.3, 1.5, 1, 0.1])
    assert min(spent[WALKS[0]], spent[WALKS[2]]) > 0.25


def test_a_complete_engine_keeps_a_share_whatever_the_model_believes():
    assert 0.05 < shares([*WALKS, TREE], [1, 0, 8, 3], [0.1] * 4)[TREE] < 0.3


def test_likely_unsatisfiable_goes_to_the_complete_engine():
    assert shares([*WALKS, TREE], [1, 0, 1.5, -3], [0.3] * 4)[TREE] > 0.9


def test_an_engine_that_keeps_disappointing_loses_its_monopoly():
    assert shares([*WALKS, TREE], [0, 0, -2, -3], [1, 1, 1, 0.1], slices=80)[TREE] < 0.95


def test_a_reserve_runs_only_when_it_is_clearly_better_or_alone():
    layout = Layout({"first": Space(), "second": Space()}, {"first", "second"}, {"second"})
    first, second = Setting("first", {}), Setting("second", {})

    def chosen(lead, busy=()):
        belief = Belief(np.array([0, -lead, 0]), 0.1 * np.eye(3))
        planner = Planner(Menu(layout, [first, second]), belief, np.full(3, 0.1))
        return planner.next([], [], list(busy), 0.1, np.inf).setting

    assert (chosen(0.1), chosen(1), chosen(0.1, [first])) == (first, second, second)


def test_local_search_is_never_given_up_on_a_likely_satisfiable_formula():
    assert sum(shares([*WALKS, TREE], [-2, 0, 3, 3], [0.3] * 4)[walk] for walk in WALKS) > 0.5
