"""Solution quality as the objective, and budgets in runs and in CPU time."""

import json
import math
import shlex
import subprocess
import time
from random import Random

import pytest
from helpers import records, run

import instaware
from instaware import InstawareError, Target
from instaware.store.database import Store

SPACE = "x [0, 1] [0.1]\nidle [0, 1] [0.5]\nmode {a, b, c} [a]"


def bowl(scale=1.0, shift=0.0, calls=None, **more):
    def quality(instance, params):
        (calls if calls is not None else []).append((instance, params))
        return scale * (
            shift + int(instance) + (params["x"] - 0.7) ** 2 + (params["mode"] != "b") / 5
        )

    options = {"name": "t", "isolated": False, "deterministic": True, "objective": "quality"}
    return Target(quality, SPACE, **options | more)


INSTANCES = list(map(str, range(1, 9)))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e9, -4), (1e-9, -100)])
def test_tuning_finds_the_best_at_any_sign_and_scale(scale, shift):
    t = instaware.tune(INSTANCES, runs=150, target=bowl(scale, shift))
    assert (
        t.params["mode"] == "b" and t.params["x"] == pytest.approx(0.7, abs=0.1) and t.runs == 150
    )
    assert t.held_out.gain / scale == pytest.approx(0.56, abs=0.02) and t.held_out.instances == 2
    gains = {name: c.gain / scale for name, c in t.ablation.items()}
    assert list(gains)[:2] == ["x", "mode"] and gains["mode"] == pytest.approx(0.2, abs=1e-3)
    assert gains.get("idle", 0) == 0


def test_the_scenario_file_runs_unchanged_and_its_command_can_be_pasted(faults):
    (t,) = records("tune", "--target", "quality.txt", "-q")
    assert (t["runs"], t["objective"]) == (60, "quality") and t["train_cost"] < -0.99
    said = subprocess.run(t["command"], shell=True, capture_output=True, text=True).stdout
    assert float(said.split(",")[3]) == pytest.approx(t["train_cost"])
    shown = run("tune", "--target", "quality.txt", "-q").stdout
    assert (
        shown.startswith("0 runs, after 60 stored")
        and shlex.split(shown.splitlines()[-1])[0] == "-x"
    )


@pytest.mark.parametrize("objective", ["quality", "runtime"])
def test_a_budget_in_runs_repeats_exactly_even_after_an_interruption(tmp_path, objective):
    def tuned(home, stop_at=math.inf):
        calls, cancel = [], instaware.Deadline()
        options = {"target": bowl(calls=calls, objective=objective), "home": tmp_path / home}
        stop = lambda _: len(calls) >= stop_at and cancel.stop()  # noqa: E731
        t = instaware.tune(
            INSTANCES, runs=70, hold_out=False, time=20, cancel=cancel, on_progress=stop, **options
        )
        return t, calls

    (whole, every), (_, first), (resumed, rest) = tuned("a"), tuned("b", 30), tuned("b")
    assert 30 <= len(first) < 70 and first + rest == every
    assert (resumed.params, resumed.train_cost) == (whole.params, whole.train_cost)
    assert (resumed.resumed_runs, resumed.runs) == (len(first), len(rest))


def test_a_budget_in_cpu_time_counts_what_the_runs_report():
    target = Target(lambda i, p: 1 + p["x"], "x [0, 1] [1]", name="t", isolated=False, cutoff=3)
    instaware.tune(INSTANCES, cpu_time=50, target=target, hold_out=False)
    assert 50 <= sum(r.cost for e in Store().episodes() for r in e.runs) <= 52


def test_a_setting_that_gives_no_quality_is_never_recommended():
    def quality(instance, params):
        return math.nan if params["x"] > 0.8 else "TIMEOUT" if params["x"] > 0.6 else -params["x"]

    target = Target(quality, "x [0, 1] [0]", name="t", isolated=False, objective="quality")
    assert 0.45 < instaware.tune(INSTANCES, runs=80, target=target).params["x"] <= 0.6


def test_noise_is_not_taken_for_a_gain():
    def noise(instance, params, seed):
        return Random(f"{instance} {params} {seed}").gauss(0, 1)

    target = Target(noise, SPACE, name="t", isolated=False, objective="quality")
    t = instaware.tune(map(str, range(40)), runs=100, target=target)
    assert not (t.beats_default and t.held_out.is_shown)


def tours(sign=1):
    """Each instance's best x is its feature, and its quality grows tenfold over the set."""

    def length(instance, params):
        return (
            sign
            * 1000
            * 10 ** float(instance)
            * (1 + sign * (params["x"] - float(instance)) ** 2 / 5)
        )

    features = lambda instance: {"at": float(instance)}  # noqa: E731
    return Target(
        length, "x [0, 1] [0.5]", name="t", isolated=False, features=features, objective="quality"
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_each_instance_gets_its_own_setting_and_a_true_error_bar(sign):
    target = tours(sign)
    done = instaware.train([str(n / 40) for n in range(41)], 4, target=target)
    assert done.held_out and done.after < done.before
    for at in (0.11, 0.86):
        result = instaware.solve(str(at), target=target, learn=False)
        p = instaware.predict(str(at), target=target)
        assert result.params["x"] == pytest.approx(at, abs=0.15)
        assert p.interval[0] < result.quality < p.interval[1]
        assert p.quality == pytest.approx(result.quality, rel=0.2)


def test_the_commands_show_quality(faults):
    assert run("train", "--target", "quality.txt", "--budget", 3).returncode == 0
    (result,) = records("solve", "set/1.txt", "--target", "quality.txt")
    assert result["quality"] == pytest.approx((result["params"]["x"] - 0.8) ** 2 - 1)
    assert result["quality"] < -0.97
    text = run("predict", "set/1.txt", "--target", "quality.txt", "--json").stdout
    assert json.loads(text, parse_constant=pytest.fail)["quality"] < -0.9
    assert "typically" in run("predict", "set/1.txt", "--target", "quality.txt").stdout


def test_an_anytime_solver_is_given_a_cutoff_and_its_result_counts():
    def anytime(instance, params, cutoff):
        return {"status": "TIMEOUT", "quality": -cutoff}

    target = Target(
        anytime, "x [0, 1] [0]", name="t", isolated=False, objective="quality", cutoff=7
    )
    assert instaware.solve("a", target=target).quality == -7
    assert -3 < instaware.solve("a", target=target, time=3).quality < -1


def test_quality_needs_a_target_that_can_report_it():
    with pytest.raises(InstawareError, match="name a --target"):
        instaware.solve([[1]], objective="quality")
    with pytest.raises(InstawareError, match="wrapper"):
        Target("true {instance} {params}", "x [0, 1] [0]", objective="quality")


@pytest.mark.parametrize("fresh", [True, False])
def test_a_report_is_in_units_of_quality(fresh):
    instaware.train([str(n / 30) for n in range(31)], 2, target=tours(), hold_out=False)
    asked = ([str(n / 7 + 0.01) for n in range(7)], 5) if fresh else ()
    report = instaware.evaluate(*asked, target=tours())
    summary, error = report.summary, report.runs.actual - report.runs.predicted
    assert 1000 <= report.runs.actual.min() < report.runs.actual.max() < 13_000
    assert summary["rmse"] == pytest.approx((error**2).mean() ** 0.5) and summary["rmse"] < 1000
    assert summary["quality_gain"] > 0 if fresh else "quality_gain" not in summary
    assert summary["speedup"] is None and "Predicted qualities" in report.html()


def test_a_budget_in_cpu_time_ends_though_the_runs_report_none():
    def quality(instance, params):
        time.sleep(0.05)
        return {"runtime": 0, "quality": params["x"]}

    target = Target(
        quality, "x [0, 1] [1]", name="t", isolated=False, objective="quality", cutoff=9
    )
    assert instaware.tune(INSTANCES, cpu_time=0.5, target=target, hold_out=False).runs <= 10


def test_runs_for_quality_are_not_imported_as_runtimes(faults):
    run("solve", "set/1.txt", "--target", "quality.txt")
    exported = run("store", "export", "--target", "quality.txt").stdout
    done = run("store", "import", "--target", "quality.txt", "--objective=runtime", input=exported)
    assert done.returncode == 1 and "for quality" in done.stderr
