from collections import Counter

import numpy as np
import pytest
from scipy import stats

from instaware.constants import EXPONENTIAL_SD, TAIL_DEGREES
from instaware.learning.forecast import Forecast
from instaware.learning.layout import PROBIT_SD, Layout
from instaware.learning.particles import Particles
from instaware.model.gaussian import Belief
from instaware.portfolio.candidates import Candidates
from instaware.portfolio.scheduler import Scheduler, State
from instaware.records import Run, Setting
from instaware.space import Space

LAYOUT = Layout({"walk": Space((), lambda p: [p["x"]], ((), (0,))), "tree": Space()}, {"tree"})
WALKS = [Setting("walk", {"x": x}) for x in (-1, 0, 1)]
TREE = Setting("tree", {})


def forecast(mean, deviation):
    """The terms: walk's level and slope, tree's level, and the probit of being satisfiable."""
    belief = Belief(np.array(mean, float), np.diag(np.square(deviation)))
    return Forecast(LAYOUT, belief, np.full((2, 2), EXPONENTIAL_SD**2))


def shares(settings, forecast, limit=100, resumes=True):
    """Returns each setting's share of the time, if every slice fails."""
    engines = {setting.engine: resumes for setting in settings}
    defaults = {setting.engine: setting for setting in settings}
    scheduler = Scheduler(forecast, Candidates(forecast.layout, settings), engines, defaults)
    seconds = Counter()
    for step in scheduler.plan(State(list(engines)), limit):
        seconds[step.setting] += step.seconds
    return Counter({setting: part / seconds.total() for setting, part in seconds.items()})


def test_a_time_out_has_the_likelihood_of_unsat_plus_sat_and_slow():
    random, count = np.random.default_rng(0), 400_000
    level, probit = (
        stats.multivariate_t([-1, 0.3], np.diag([0.49, 0.25]), TAIL_DEGREES).rvs(count, random).T
    )
    satisfiable = probit + PROBIT_SD * random.normal(size=count) > 0
    ends = np.where(satisfiable, random.exponential(10 ** (level.clip(-99, 99) + 0.251)), np.inf)
    particles = Particles(forecast([-1, 0, 0, 0.3], [0.7, 1e-6, 1, 0.5]), 16384)
    for seconds in (0.001, 0.05, 0.5, 3):
        log = particles.log_survival(LAYOUT.terms(WALKS[1:2]), np.array([0]), np.array([seconds]))
        assert np.exp(log[0]) @ particles.weights([]) == pytest.approx(
            np.mean(ends > seconds), abs=0.015
        )
        after = particles.weights([Run(WALKS[1], 0, seconds)]) @ particles.satisfiable
        assert after == pytest.approx(satisfiable[ends > seconds].mean(), abs=0.02)


def test_a_sure_model_keeps_to_one_setting():
    assert shares(WALKS, forecast([2, 1, 0, 3], [0.3, 0.05, 1, 0.1]))[WALKS[0]] == 1


def test_an_unsure_model_shares_time_among_opposite_settings():
    spent = shares(WALKS, forecast([2, 0.1, 0, 3], [0.3, 1.5, 1, 0.1]))
    assert min(spent[WALKS[0]], spent[WALKS[2]]) > 0.25


def test_a_complete_engine_keeps_a_share_whatever_the_model_believes():
    assert 0.05 < shares([*WALKS, TREE], forecast([2, 0, 8, 3], [0.1] * 4))[TREE] < 0.3


def test_likely_unsatisfiable_goes_to_the_complete_engine():
    assert shares([*WALKS, TREE], forecast([1, 0, 1.5, -3], [0.3] * 4))[TREE] > 0.9


def test_local_search_that_has_long_failed_gives_way():
    assert shares([*WALKS, TREE], forecast([-2, 0, 3, 1], [0.3] * 4), 1000)[TREE] > 0.9


def test_like_engines_do_not_take_turns_and_unlike_ones_do():
    layout = Layout({"first": Space(), "second": Space()}, {"first", "second"})
    both = [Setting("first", {}), Setting("second", {})]

    def largest_share(correlation):
        covariance = np.array([[1, correlation, 0], [correlation, 1, 0], [0, 0, 0.1]])
        belief = Belief(np.array([1.0, 1.05, -3]), covariance)
        return max(shares(both, Forecast(layout, belief, np.full((2, 2), 0.01))).values())

    assert largest_share(0.99) > 0.99 and largest_share(0) < 0.9


def test_the_schedule_stays_whole_far_past_what_was_predicted():
    spent = shares([*WALKS, TREE], forecast([1, 0, 2, 0], [1.5, 0.3, 1.5, 1]), 1e6)
    assert spent[TREE] > 0.5 and sum(spent.values()) == pytest.approx(1)


def test_a_run_that_cannot_be_resumed_is_long_and_every_third_is_the_default():
    layout = Layout({"walk": LAYOUT.spaces["walk"]}, {"walk"})
    sure = Forecast(layout, Belief(np.array([0.0, 1, 0]), 0.01 * np.eye(3)), np.full((2, 1), 0.1))
    scheduler = Scheduler(sure, Candidates(layout, WALKS), {"walk": False}, {"walk": WALKS[1]})
    first = scheduler.next(State(["walk"]), np.inf)
    assert first.setting == WALKS[0] and first.chance > 0.95 and first.seconds < 2
    stopped = [Run(WALKS[0], seed, 1) for seed in range(2)]
    assert scheduler.next(State(["walk"], stopped), np.inf).setting == WALKS[1]
