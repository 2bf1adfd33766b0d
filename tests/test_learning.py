import json
import signal
from itertools import count, islice
from random import Random

import pytest
from helpers import easy, endless, records, run, save, start, unsatisfiable

import instaware
from instaware.store.database import Store

import generators

SAPS = {"engine": "saps", "prior": False}


def graph(seed):
    return generators.flat(Random(seed), 90, 5, 13)


def test_a_stream_goes_on_after_a_bad_file(tmp_path):
    for name, clauses in {"2.cnf": easy(), "10.cnf": unsatisfiable(4)}.items():
        save(tmp_path / "set" / name, clauses)
    (tmp_path / "set" / "3.cnf").write_text("nonsense")
    (tmp_path / "set" / "README.txt").write_text("not a formula")
    done = run("stream", tmp_path / "set", "--json")
    assert [json.loads(line)["status"] for line in done.stdout.splitlines()] == [
        "SAT",
        "ERROR",
        "UNSAT",
    ]
    assert done.stderr.startswith("3 instances, 1 ERROR, 1 SAT, 1 UNSAT") and done.returncode == 1


@pytest.mark.parametrize("jobs", [1, 2])
def test_paths_are_answered_as_they_arrive_and_committed_first(home, easy_file, jobs):
    process = start("stream", "-", "--json", "--jobs", jobs)
    for number in (1, 2):
        print(easy_file, end="\r\n", file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["status"] == "SAT"
        assert Store(home).last() == number
    process.send_signal(signal.SIGTERM)
    assert process.wait(10) == 0 and process.communicate()[1].startswith("2 instances")


def test_an_endless_source_is_read_only_as_needed():
    seeds = count()
    assert [r.status for r in islice(instaware.stream(map(easy, seeds)), 3)] == ["SAT"] * 3
    assert next(seeds) == 3


def test_the_budget_ends_a_stream(endless_file):
    assert [r["status"] for r in records("stream", *[endless_file] * 5, "--budget", 1)] == [
        "UNKNOWN"
    ]


def test_a_stream_grows_surer_and_faster():
    def graphs(*seeds):
        return [generators.flat(Random(seed), 220, 3, 4.8) for seed in range(*seeds)]

    def work():
        results = instaware.stream(graphs(100, 130), learn=False, **SAPS)
        return sum(run.work for result in results for run in result.runs)

    (unseen,) = graphs(99, 100)
    before, slow = instaware.predict(unseen, **SAPS), work()
    assert all(result.status == "SAT" for result in instaware.stream(graphs(50), **SAPS))
    after = instaware.predict(unseen, **SAPS)
    assert before.unfamiliar and not after.unfamiliar
    assert after.log10_sd < 0.8 * before.log10_sd and 1.3 * work() < slow


def test_separate_solves_learn_too(tmp_path):
    before = instaware.predict(easy(99), **SAPS)
    for seed in range(18):
        instaware.solve(easy(seed), **SAPS)
    after = instaware.predict(easy(99), **SAPS)
    assert after.log10_sd < 0.8 * before.log10_sd and after.log10_seconds < -3


def test_time_outs_stop_counting_against_local_search_once_they_are_refuted():
    unseen, *siblings = [generators.ksat(Random(seed), 3, 60, 6) for seed in range(9)]
    before, unsure = instaware.predict(easy(), **SAPS), instaware.predict(unseen, **SAPS)
    assert {r.status for r in instaware.stream(siblings, max_steps=200_000, **SAPS)} == {"UNKNOWN"}
    assert instaware.predict(easy(), **SAPS).log10_seconds > before.log10_seconds + 0.3
    assert {r.status for r in instaware.stream(siblings, prior=False)} == {"UNSAT"}
    after = instaware.predict(easy(), **SAPS)
    assert after.log10_seconds == pytest.approx(before.log10_seconds, abs=0.5)
    assert instaware.predict(unseen, **SAPS).satisfiable < unsure.satisfiable / 2


def test_an_instance_met_again_is_known_to_be_hard():
    fixed = {"defaults": True, **SAPS}
    before = instaware.predict(endless(), **fixed).log10_seconds
    instaware.solve(endless(), max_steps=3_000_000, **SAPS)
    assert instaware.predict(endless(), **fixed).log10_seconds > before + 0.7


def test_prediction_fields(easy_file):
    (record,) = records("predict", easy_file, "--engine", "saps", "--param", "rho=0.5", "--time", 1)
    assert (record["engine"], record["params"]["rho"]) == ("saps", 0.5)
    assert record["log10_seconds"] < -3 and record["log10_sd"] > record["run_sd"] > 0.3
    assert (
        0.5 < record["chance"] <= 1 and sum(share["seconds"] for share in record["plan"]) <= 1.001
    )
    assert instaware.predict([[1], [-1, 2]]).engine == "propagation"


def test_training_learns_and_reports_on_instances_it_held_out(tmp_path, home):
    files = {str(save(tmp_path / "set" / f"{seed}.cnf", graph(seed))) for seed in range(12)}
    (tmp_path / "set" / "bad.cnf").write_text("nonsense")
    (done,) = records(
        "train", tmp_path / "set", "--budget", 8, "--jobs", 2, "--engine", "saps", "--no-prior"
    )
    episodes = list(Store(home).episodes())
    assert done["runs"] == sum(len(episode.runs) for episode in episodes) > 5
    assert done["held_out"] >= 1 and len(files - {e.name for e in episodes}) >= done["held_out"]
    assert done["before"] > 0 and done["after"] > 0 and "bad.cnf" in done["notes"][0]


def test_interrupted_training_keeps_its_runs_and_resumes_elsewhere(tmp_path, home):
    files = [save(tmp_path / f"{seed}.cnf", easy(seed)) for seed in range(6)]
    for visits in (2, 4):
        cancel = instaware.Deadline()
        stop = lambda so_far, cancel=cancel: so_far.instances == 2 and cancel.stop()  # noqa: E731
        instaware.train(files, 60, hold_out=False, cancel=cancel, on_progress=stop, **SAPS)
        assert len({episode.name for episode in Store(home).episodes()}) == visits


def test_repeating_a_solve_exactly_is_no_new_evidence():
    spreads = []
    for repeats in (1, 5):
        list(instaware.stream([easy()] * repeats))
        spreads.append(instaware.predict(easy(), defaults=True).log10_sd)
    assert spreads[0] == pytest.approx(spreads[1], rel=1e-4)


def test_parameters_alone_name_the_engine_to_predict_for():
    prediction = instaware.predict(unsatisfiable(), params={"cb": 2.5})
    assert (prediction.engine, prediction.params["cb"]) == ("probsat", 2.5)


def test_large_uniform_formulas_get_probsat_near_its_published_constants():
    plan = instaware.predict(generators.ksat(Random(0), 3, 4500, 4.2), engine="probsat").plan
    longest = max(plan, key=lambda share: share.seconds)
    assert longest.params["function"] == "poly"
    # What counts is the odds of a flip that breaks nothing against one that breaks a clause.
    odds = (1 + 1 / longest.params["eps"]) ** longest.params["cb"]
    assert odds == pytest.approx((1 + 1 / 0.9) ** 2.06, rel=0.25)


def test_a_stream_stops_probing_what_it_recognises():
    results = list(instaware.stream([*(easy(seed, 400) for seed in range(30)), graph(0)], **SAPS))
    probed = [any(run.probe for run in result.runs) for result in results]
    assert all(probed[:8]) and sum(probed[20:30]) < 5 and probed[30]
