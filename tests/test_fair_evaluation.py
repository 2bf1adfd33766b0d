"""No figure may flatter. Only the command line and the public API, with controls."""

import csv
import io
from contextlib import closing
from random import Random

import pytest
from helpers import TESTS, easy, records, run, save

import instaware
from instaware import Target
from instaware.portfolio.options import Options
from instaware.portfolio.workspace import Workspace
from instaware.records import Setting
from instaware.store.database import Store

import generators

SPACE = "x [0, 1] [0.5]\nmode {a, b} [a]"


def noise(instance, params, seed):
    """Each instance has a hardness and a best x of its own, which nothing foretells."""
    own = Random(instance)
    hardness, best = own.gauss(0, 1), own.random()
    return 1e-3 * 10 ** (hardness + 3 * (params["x"] - best) ** 2 + Random(seed).gauss(0, 0.1))


def meaningless(instance):
    random = Random(f"features of {instance}")
    return {name: random.random() for name in "abcd"}


def noisy_target():
    return Target(noise, SPACE, features=meaningless, isolated=False, cutoff=1000)


NAMES = [f"f{n % 4}/i{n}" for n in range(24)]


@pytest.mark.parametrize("by", [None, "instance", "family"])
def test_a_report_after_training_shows_no_skill_on_noise(by):
    instaware.train(NAMES, 1.5, hold_out=False, target=noisy_target())
    summary = instaware.evaluate(NAMES, 20, by, target=noisy_target()).summary
    assert summary["instances"] == 24 and summary["rmse"] > 0.8 and summary["correlation"] < 0.4


def test_stored_predictions_show_no_skill_on_noise():
    for _ in range(3):
        list(instaware.stream(NAMES, target=noisy_target()))
    summary = instaware.evaluate(target=noisy_target()).summary
    assert summary["rmse"] > 0.8 and summary["speedup"] is None


def test_train_and_tune_gain_nothing_on_noise_that_the_store_has_seen():
    instaware.train(NAMES, 1.5, hold_out=False, target=noisy_target())
    trained = instaware.train(NAMES, 3, target=noisy_target())
    tuned = instaware.tune(NAMES, 3, target=noisy_target())
    assert trained.held_out == 3 and trained.before / trained.after < 2
    assert tuned.per_instance_gain is None or tuned.per_instance_interval[0] < 1.05


@pytest.mark.parametrize("by", [None, "family"])
def test_training_changes_no_prediction_of_the_same_instance_or_family(tmp_path, by):
    files = [save(tmp_path / f"set/f{n}/{n}.cnf", easy(n, 100)) for n in range(2 if by else 1)]

    def predicted():
        runs = instaware.evaluate(files, 1.5, by, engine="saps", home=tmp_path / "misled").runs
        return runs[runs.default].groupby("name").predicted.first()

    before = predicted()
    siblings = [save(tmp_path / "set/f0/sibling.cnf", easy(9, 100))] if by else []
    instaware.train(files + siblings, 1, hold_out=False, engine="saps")
    # Runs so slow that a leak would stand out from the luck in the other family's fresh runs.
    episodes = list(Store().episodes())
    for made in (r for e in episodes for r in e.runs):
        made.cost *= 10**4
    Store(tmp_path / "misled").add(episodes)
    assert instaware.predict(files[0], engine="saps", home=tmp_path / "misled").log10_seconds > -2
    assert list(predicted()) == pytest.approx(list(before), abs=0.6 if by else 0.003)


def test_the_verdict_says_what_the_prior_has_seen(tmp_path):
    shipped = generators.generate(tmp_path, ["pigeons", "small-world"], 1, seed=0)
    verdict = instaware.evaluate(shipped, 3, "family").summary["verdict"]
    assert (
        "trained on 2 instances of these" in verdict[3] and "cannot unlearn a family" in verdict[4]
    )


def exported(tmp_path, outcomes):
    """Runs that were all predicted to take 1 s, give or take a factor of 10 ** 0.1."""
    run("solve", TESTS / "faults/sat.cnf", "--engine", "cadical")
    first = next(csv.DictReader(io.StringIO(run("store", "export").stdout)))
    with (tmp_path / "runs.csv").open("w") as file:
        table = csv.DictWriter(file, first)
        table.writeheader()
        for n, (deviations, finished) in enumerate(outcomes):
            own = {"episode": f"e{n}", "instance": f"i{n}", "probe": 0, "finished": int(finished)}
            cost = {"cost": 10 ** (deviations / 10), "predicted": 0, "predicted_sd": 0.1}
            table.writerow(first | own | cost)
    return instaware.evaluate(tmp_path / "runs.csv").summary["verdict"][2]


@pytest.mark.parametrize(
    ("outcomes", "verdict"),
    [
        ([(5, True)] * 25 + [(-9, False)] * 400, "do not hold"),
        ([(-5, True)] * 25 + [(-9, False)] * 400, "do not hold"),
        ([(-5, True)] * 25 + [(-4, False)] * 400, "stopped early to judge"),
        ([(Random(n).gauss(0, 3), True) for n in range(200)], "do not hold"),
        ([(Random(n).gauss(0, 1), True) for n in range(200)] + [(-9, False)] * 400, "bars hold"),
    ],
)
def test_the_verdict_on_error_bars_does_not_come_from_the_model(tmp_path, outcomes, verdict):
    assert verdict in exported(tmp_path, outcomes)


@pytest.mark.parametrize("hold_out", [True, False])
@pytest.mark.parametrize("victim", ["i3", "i7"])
@pytest.mark.parametrize("method", ["model", "focused"])
def test_a_setting_that_was_seen_to_crash_is_never_recommended(method, victim, hold_out):
    crashes = []

    def fast_but_fragile(instance, params):
        if params["x"] >= 0.7 and instance == victim:
            crashes.append(params)
            raise RuntimeError("crash")
        return 0.01 if params["x"] >= 0.7 else 0.9 - params["x"]

    target = Target(fast_but_fragile, "x [0, 1] [0.5]", name="t", isolated=False, cutoff=1)
    options = {"method": method, "hold_out": hold_out, "penalty": 1, "target": target}
    for _ in range(2):  # the second call goes on from the stored runs
        tuned = instaware.tune([f"i{n}" for n in range(12)], 0.6, **options)
        assert tuned.params["x"] < 0.7 if crashes else method == "focused"


def test_many_crashes_on_one_instance_do_not_stop_the_command():
    def fragile(instance, params):
        return 1 / (instance != "i3" or params["x"] == 0.5)

    options = Options(target=Target(fragile, "x [0, 1] [0.5]", name="t", isolated=False))
    with closing(Workspace(options)) as workspace:

        def failed(instance, x):
            session = workspace.session(instance, instaware.Deadline())
            return session.run(Setting("target", {"x": x}), 5).failed

        assert not failed("i1", 0.1) and not failed("i3", 0.5)
        assert all(failed("i3", n / 200) for n in range(60))


def test_a_default_that_crashes_is_not_recommended_either():
    def fragile_default(instance, params):
        return 1 / (params["mode"] == "b" or instance != "i1") + (params["mode"] == "b")

    target = Target(fragile_default, SPACE, name="t", isolated=False, cutoff=5)
    assert instaware.tune(["i0", "i1"], 1, target=target, penalty=1).params["mode"] == "b"


def test_nothing_but_time_outs_costs_the_penalty(faults):
    (tuned,) = records("tune", "set", "--target", "stalls.txt", "--budget", 2)
    assert tuned["train_cost"] == 10 and tuned["settings"] > 5 and not tuned["beats_default"]


def test_the_held_out_comparison_counts_time_outs_as_the_race_does():
    def solver(instance, params):
        return False if int(instance) % 2 else 1.1 - params["x"]

    target = Target(solver, "x [0, 1] [0]", name="t", isolated=False, deterministic=True)
    held = instaware.tune(list(map(str, range(40))), 8, target=target, time=2).held_out
    assert held.pairs == 10 and held.timeouts == held.default_timeouts > 0
    assert held.default_cost == pytest.approx(
        (20 * held.timeouts + 1.1 * (10 - held.timeouts)) / 10
    )


def test_copies_of_training_instances_are_not_held_out(tmp_path):
    files = [save(tmp_path / f"{n}.cnf", easy(0, 150)) for n in range(8)]
    assert any("fresh seeds" in note for note in instaware.tune(files, 1).notes)


def test_a_crash_that_is_stored_under_another_seed_still_counts():
    def solver(instance, params):
        if params["mode"] == "b" and crashing:
            raise RuntimeError("crash")
        return 1 if params["mode"] == "a" else 0.1

    target = Target(solver, "mode {a, b} [a]", name="t", isolated=False, cutoff=5)
    for seed in (0, 1):
        crashing = seed == 0
        assert instaware.tune(["i"], 0.4, target=target, seed=seed, hold_out=False).params == {
            "mode": "a"
        }
