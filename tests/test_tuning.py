import contextlib
import json
import math
import shlex
import signal
from itertools import count
from random import Random

import numpy as np
import pytest
from helpers import (
    TESTS,
    easy,
    eventually,
    holds,
    records,
    run,
    save,
    start,
    unsatisfiable,
    wrapped,
    written,
)
from scipy import integrate, stats

import instaware
from instaware import InstawareError, Stage, Target
from instaware.deadline import Deadline, Expired
from instaware.learning.layout import Layout
from instaware.portfolio.options import Options
from instaware.records import Run, Setting
from instaware.store.database import Store
from instaware.tuning.acquisition import Prices, expected_improvement
from instaware.tuning.race import Race
from instaware.tuning.search import Method
from instaware.tuning.surrogates import Data, ignorance, regress

import generators

SPACE = Target(
    print, "x [0, 1] [0.1]\nmode {a, b, c} [a]\ny [0, 1] [0.5]\ny | mode in {b}", name="t"
).space


def excess(params):
    return 3 * (params["x"] - 0.7) ** 2 + 0.5 * (params["mode"] != "b") + params.get("y", 0.3) / 2


class Clock(Deadline):
    def __init__(self, seconds):
        self.seconds = seconds

    def left(self):
        return max(self.seconds, 0)


def simulated(budget, calls=None):
    def make(setting, pair, cap):
        cost = 0.01 * (1 + pair % 5) * 10 ** excess(setting.params)
        cost *= Random(f"{pair} {setting}").lognormvariate(0, 0.3)
        clock.seconds -= min(cost, cap)
        (calls if calls is not None else []).append((setting, pair, cap))
        return Run(setting, pair, min(cost, cap), finished=cost <= cap)

    clock = Clock(budget)
    return Race(make, SPACE, Setting("target", SPACE.complete({})), {}, 5, 5.0, 10, clock)


@pytest.mark.parametrize(
    "variant",
    [
        *({"surrogate": name} for name in ("regression", "forest", "gp")),
        *({"acquisition": name} for name in ("pi", "lcb", "ei-per-cost")),
        {"name": "focused"},
        {"name": "basic", "basic_runs": 5},
    ],
    ids=str,
)
def test_every_variant_comes_near_the_optimum(variant, monkeypatch):
    monkeypatch.setattr("instaware.tuning.model_based.perf_counter", count(0, 0.02).__next__)
    race, random = simulated(30, calls := []), Random(0)
    with contextlib.suppress(Expired):
        race.open(random)
        Method(**variant).proposer(race, 0)(random)
    assert excess(race.incumbent.params) < 0.25 < 1.5 < excess(SPACE.complete({}))
    assert all(0 < cap <= 5 for *_, cap in calls)
    assert race.length >= max(sum(t.finished for t in ts.values()) for ts in race.results.values())


def test_a_poor_challenger_is_capped_and_a_good_one_takes_over_on_the_same_pairs():
    race, random = simulated(100, calls := []), Random(0)
    good, poor = (race.setting({"x": x, "mode": "a"}) for x in (0.7, 0.0))
    for _ in range(8):
        race.extend(force=True)
    assert race.challenge(good, random) and race.results[good].keys() == set(range(8))
    assert not race.challenge(poor, random) and race.incumbent == good
    _, pair, cap = calls[-1]
    assert len(race.results[poor]) == 1 and cap < 2 * race.known(good, pair)


def test_a_slow_incumbent_leaves_time_for_others():
    race, random = simulated(30), Random(0)
    race.extend(force=True)
    with contextlib.suppress(Expired):
        while True:
            race.step()
            race.extend()
            race.cost(race.sample(random), 0, 0.02)
    assert sum(timing.cost for timing in race.results[race.incumbent].values()) < 15


def test_solving_a_time_out_outweighs_being_slower_on_easy_pairs():
    def make(setting, pair, cap):
        cost = 0.01 if setting == steady else 99 if pair == 4 else 0.001
        return Run(setting, pair, min(cost, cap), finished=cost <= cap)

    race = simulated(100)
    race.run, steady = make, race.setting({"x": 0.5, "mode": "a"})
    for _ in range(5):
        race.extend(force=True)
    assert race.challenge(steady, Random(0))


def test_a_time_out_counts_the_penalty():
    race = simulated(100)
    race.cutoff = 0.01
    race.extend(force=True)
    assert race.mean() == pytest.approx(0.1)


def test_expected_improvement_is_the_integral():
    exact = integrate.quad(lambda x: -x * stats.norm.pdf(x, 0.2, 0.5), -10, 0)[0]
    assert expected_improvement(np.array([0.2]), np.array([0.5]))[0] == pytest.approx(exact)


def test_capped_runs_are_lower_bounds():
    layout, random = Layout({"t": SPACE}, {"t"}), np.random.default_rng(0)
    terms = layout.terms(Setting("t", {"x": 0.1, "mode": mode}) for mode in "ac")
    costs = 10 ** random.normal([[0], [0.5]], 0.4, (2, 400))
    runs = [(s, n % 4, min(c, 2), c < 2) for s in (0, 1) for n, c in enumerate(costs[s])]
    means = terms @ regress(Data.of(terms, runs), ignorance(layout)).belief.mean
    assert means[1] - means[0] == pytest.approx(0.5, abs=0.1)  # taken as finished, it is 0.3


def test_a_cached_stage_is_cheap():
    race = simulated(1)
    race.length = 5
    for x in (0.1, 0.5):
        race.results[race.setting({"x": x, "mode": "a"})] = {
            p: Run(None, p, 1.1, finished=True, stages=(1, 0.1)) for p in range(5)
        }
    layout, both = Layout({"target": SPACE}, ()), [{"x": x, "mode": "a"} for x in (0.5, 0.49)]
    cached, new = Prices(race, layout, [["x"], ["mode", "y"]])(
        both, layout.terms(map(race.setting, both))
    )
    assert (cached, new) == pytest.approx((0.1, 1.1), rel=0.2)


def test_saps_end_to_end(tmp_path):
    for seed in range(8):
        save(tmp_path / "set" / f"{seed}.cnf", generators.flat(Random(seed), 200, 3, 4.8))
    (tmp_path / "set" / "bad.cnf").write_text("p cnf 1 1\nx")
    save(tmp_path / "set" / "no.cnf", unsatisfiable(4))
    done = run("tune", tmp_path / "set", "--runs", 120, "-t", 0.15, "--param", "wp=0.02")
    assert (
        "bad.cnf:2" in done.stderr
        and "unsatisfiable" in done.stderr
        and "per instance" in done.stdout
    )
    flags = shlex.split(done.stdout.splitlines()[-1])
    (result,) = records("solve", tmp_path / "set" / "0.cnf", *flags)
    assert result["status"] == "SAT" and result["params"]["wp"] == 0.02
    assert not instaware.predict(tmp_path / "set" / "0.cnf", engine="saps").unfamiliar


def test_a_wrapper_is_tuned_and_a_killed_run_resumes(tmp_path):
    files, scenario = written(tmp_path / "set", [f"0.9{n}" for n in range(8)]), wrapped(tmp_path)
    process = start("tune", *files, "--target", scenario, "--budget", 60, "--jobs", 2)
    assert eventually(lambda: Store().summary()["runs"] > 30, 30)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    stored = Store().summary()["runs"]
    t = instaware.tune(files, 3, target=scenario, time=2)
    assert 0.9 * stored < t.resumed_runs <= stored and t.trajectory[0][1] != {"x": 0.5}
    assert abs(t.params["x"] - 0.93) < 0.1 and t.flags == f"-x {t.params['x']}"
    assert t.held_out.instances == 2 and t.held_out.interval[0] > 3


def test_resuming_survives_another_order_a_new_instance_and_a_bad_one():
    def bowl(instance, params):
        return 1 / (instance != "c") / 10 + (params["x"] - 0.7) ** 2

    options = {"target": Target(bowl, "x [0, 1] [0]", name="t", isolated=False), "time": 2}
    first = instaware.tune(list("abcdef"), 1.5, hold_out=False, **options)
    second = instaware.tune(list("gfedcba"), 2.5, hold_out=False, **options)
    assert second.resumed_runs > 0.8 * first.runs and second.trajectory[0][1] == first.params


def test_an_interrupt_still_gives_the_best_so_far(tmp_path):
    files = written(tmp_path / "set", [0.9, 0.91])
    process = start("tune", *files, "--target", wrapped(tmp_path), "--json", "-q")
    assert eventually(lambda: Store().last(), 30)
    process.send_signal(signal.SIGINT)
    found = json.loads(process.communicate(timeout=5)[0])
    assert found["params"]["x"] > 0.6 and found["train_cost"] < 0.05


@pytest.mark.parametrize("runs", [1, 2, 4])
def test_a_few_runs_are_not_used_up_in_finding_a_first_cap(runs):
    def late(instance, params, seed, cutoff):
        return {"status": "SUCCESS" if cutoff >= 5 else "TIMEOUT", "runtime": min(cutoff, 5)}

    target = instaware.Target(late, "x [0, 1] [0.5]", name="late", isolated=False)
    found = instaware.tune(["a", "b"], runs=runs, target=target, time=10, hold_out=False)
    assert found.train_cost == 5 and found.runs <= runs


def test_nothing_beats_the_default(tmp_path):
    files, scenario = (
        written(tmp_path / "set", ["0.5", "0.50"]),
        wrapped(tmp_path, "x {0.1, 0.5, 0.9} [0.5]"),
    )
    done = run("tune", *files, "--target", scenario, "--budget", 3, "--time", 1, "-q")
    assert done.stdout.splitlines()[-2:] == ["nothing beat the default:", "-x 0.5"]


def test_a_small_deterministic_space_ends_early():
    target = Target(
        lambda i, p: p["n"], "n {3, 1, 2} [3]", name="t", isolated=False, deterministic=True
    )
    t = instaware.tune(["a", "b"], 600, target=target, hold_out=False)
    assert (t.params, t.train_cost) == ({"n": 1}, 1) and t.seconds < 60


def test_no_run_may_outlast_the_budget():
    cutoffs = []
    target = Target(
        lambda i, p, cutoff: cutoffs.append(cutoff) or False,
        "n [0, 1] [0]",
        name="t",
        isolated=False,
    )
    t = instaware.tune(["a"], 0.5, target=target, time=100)
    assert 0 < min(cutoffs) <= max(cutoffs) <= 0.5 and "no run finished" in t.notes[-1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"engine": "probsat", "params": {"function": "exp", "cb": 2}}, "no parameter left"),
        ({"method": "guess"}, "not one of"),
        ({"penalty": 0}, "penalty"),
        ({"budget": math.inf}, "positive budget"),
    ],
)
def test_mistakes(easy_file, options, cause):
    with pytest.raises(InstawareError, match=cause):
        instaware.tune(easy_file, **options)


@pytest.mark.parametrize(("cache", "repeats"), [(1, False), (1e-6, True)])
def test_a_stage_runs_once_for_each_instance_and_setting(cache, repeats):
    made = []

    def first(instance, params, output):
        made.append((instance, params["a"]))
        with open(output, "w") as file:
            file.write(f"{params['a']}   ")
        return 0.5

    def second(instance, params):
        with open(instance) as file:
            return int(file.read()) + params["b"]

    space = "a {3, 1, 2} [3]\nb [0, 1] [1]"
    target = Target(
        second, space, name="t", before=[Stage(first, ["a"])], cache=cache, isolated=False
    )
    target.deterministic = True
    t = instaware.tune(["p", "q"], 30, target=target, time=9, hold_out=False, method="basic")
    assert t.params == {"a": 1, "b": 0} and t.train_cost == 1.5  # the cached half second counts
    assert (len(made) > len(set(made))) == repeats


@pytest.mark.parametrize("seed", range(3))
def test_simplify_then_saps_gives_models_of_the_original(seed):
    target, random = (
        Options(target=TESTS.parent / "solvers/simplify-saps.toml").target,
        Random(seed),
    )
    params = target.space.sample(random, {"alpha": 1.3}) if seed else {}
    options = {"target": target, "params": params, "defaults": True, "time": 20}
    for clauses in (
        easy(seed),
        generators.quasigroup(random, 12, 1.6),
        generators.flat(random, 30, 3, 4),
        [[1]],
    ):
        assert holds(clauses, instaware.solve(clauses, **options).assignment)
    assert instaware.solve(unsatisfiable(2), **options | {"params": {}}).status == "UNSAT"
