import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from random import Random

import psutil
import pytest
from helpers import TESTS, easy, eventually, records, run, save, start, unsatisfiable
from test_store import stored

import instaware
from instaware.portfolio.options import Options
from instaware.records import Episode, Run, Setting
from instaware.store.database import Store

import generators


def test_time_outs_lower_the_promise_though_satisfiability_is_unknown():
    *seen, new = (generators.ksat(Random(seed), 4, 400, 10.5) for seed in range(6))
    before = instaware.predict(new, time=0.5, engine="saps", prior=False).chance
    results = instaware.stream(seen, time=0.5, engine="saps", prior=False)
    assert {result.status for result in results} == {"UNKNOWN"}
    assert instaware.predict(new, time=0.5, engine="saps", prior=False).chance < before / 2


@pytest.mark.parametrize("engine", ["saps", "kissat"])
def test_a_pause_is_not_counted(home, endless_file, engine):
    with start("solve", endless_file, "--engine", engine, "-t", 3) as process:
        next(line for line in process.stdout if "predicted" in line)
        root = psutil.Process(process.pid)
        assert engine == "saps" or eventually(lambda: len(root.children(recursive=True)) >= 2)
        tree = [root, *root.children(recursive=True)]
        for member in tree:
            member.suspend()
        time.sleep(2)
        for member in reversed(tree):
            member.resume()
        process.communicate(timeout=30)
    (episode,) = stored(home)
    factor = Store(home).factor(episode.runs[0].machine)
    assert 0 < factor * sum(r.cost for r in episode.runs) < 1.05


def test_another_machines_runs_leave_this_ones_factor_alone(tmp_path, home, easy_file):
    run("solve", easy_file)
    exported = run("store", "export").stdout
    (machine,) = {r.machine for e in stored(home) for r in e.runs}
    factor = Store(home).factor(machine)
    run("store", "import", input=exported.replace(machine, "m-slow").replace("\ne-", "\nf-"))
    for cache in home.glob("*.npz"):
        cache.unlink()
    assert {r.machine for e in stored(home) for r in e.runs} == {machine, "m-slow"}
    assert Options().predictor(print).history.factor == factor > 0


def test_every_engines_cost_is_stored_in_reference_seconds(home):
    instaware.solve(easy())
    sqlite3.connect(home / "store.sqlite", isolation_level=None).execute(
        "UPDATE machines SET factor = 4"
    )
    result = instaware.solve(unsatisfiable(), engine="kissat")
    assert stored(home)[-1].runs[-1].cost == pytest.approx(result.runs[-1].cost / 4)


def test_what_a_few_instances_agree_on_carries_over_to_an_unlike_one(faults, tmp_path):
    files = [save(tmp_path / f"{n}.cnf", generators.pigeons(Random(0), n)) for n in (4, 5, 6, 7)]
    (faults / "switch.sh").write_text((faults / "switch.sh").read_text().replace("SAT", "SUCCESS"))
    instaware.train(files, 3, hold_out=False, target="switch.txt")
    unlike = generators.flat(Random(0), 100, 3, 4.8)
    assert instaware.predict(unlike, target="switch.txt").params == {"switch": "fast"}
    assert instaware.solve(unlike, target="switch.txt", learn=False).params == {"switch": "fast"}
    runs = [r for e in Store().episodes() for r in e.runs]
    crashes = [r for r in runs if r.setting.params["switch"] == "broken"]
    assert 0 < len(crashes) < 0.1 * len(runs)
    assert all(r.failed and not r.finished and r.cost < 1 for r in crashes)


def test_each_run_counts_once_and_late_runs_are_learnt(home):
    setting = Setting("kissat", {})
    features = instaware.extract_features(easy())

    def belief(*batches):
        Store(home).reset()
        predictor = Options().predictor(print)
        for runs in batches:
            predictor.observe([Episode("i", "i", "UNSAT", features, runs, key="e-1")])
        return predictor.predict("i", features).log10_seconds([Setting("kissat", {"stable": 1})])

    short, long = Run(setting, 1, 3.0), Run(setting, 1, 9.0, finished=True, position=1)
    once, repeated, alone = belief([long]), belief([short], [long]), belief([short])
    assert repeated[0] == pytest.approx(once[0], abs=1e-3) and repeated[1] == pytest.approx(
        once[1], abs=1e-3
    )
    assert abs(alone[0] - once[0]) > 0.02


def test_training_spends_its_budget_on_engines_that_can_answer(tmp_path, home):
    files = [save(tmp_path / f"{n}.cnf", generators.ksat(Random(n), 3, 120, 6)) for n in range(3)]
    instaware.train(files, 2, hold_out=False)
    assert {r.setting.engine for e in stored(home) for r in e.runs} == {"kissat", "cadical"}


def old_store(home, copies=1):
    shutil.copytree(TESTS / "stores/format-1", home)
    database = sqlite3.connect(home / "store.sqlite")
    with database:
        for _ in range(copies.bit_length() - 1):
            (top,) = database.execute("SELECT max(number) FROM episodes").fetchone()
            columns = "instance, name, status, '{}', feature_version, target, time"
            database.execute(
                f"INSERT INTO episodes SELECT number + {top}, {columns}, key || '-{top}' FROM episodes"
            )
    database.close()
    return run("store", "export").stdout


def test_reading_an_old_store_leaves_it_as_it_is(home, easy_file):
    old_store(home)
    before = (home / "store.sqlite").read_bytes()
    assert records("predict", easy_file, "--no-learn")[0]["notes"] == []
    assert records("store", "show")[0]["format"] == 1
    assert (home / "store.sqlite").read_bytes() == before


def test_processes_that_migrate_at_once_lose_nothing(home, easy_file):
    before = old_store(home)
    for process in [start("solve", easy_file, "--seed", seed) for seed in range(4)]:
        assert "not learning" not in process.communicate(timeout=60)[0]
    assert run("store", "export").stdout.startswith(before)
    assert records("store", "show")[0]["format"] == 2
    assert sum(e.name == str(easy_file) for e in stored(home)) == 4


@pytest.mark.parametrize(
    "statement", ["UPDATE episodes SET revision", "CREATE TABLE machines", "COMMIT"]
)
def test_a_migration_that_is_killed_loses_nothing(home, easy_file, statement):
    before = old_store(home, 256)
    script = f"""
import os, sqlite3, instaware
connect = sqlite3.connect
def connected(*arguments, **settings):
    database = connect(*arguments, **settings)
    database.execute("PRAGMA cache_size = 1")  # so that the file is written to before the commit
    database.set_trace_callback(lambda text: text.startswith({statement!r}) and os.kill(os.getpid(), 9))
    return database
sqlite3.connect = connected
instaware.solve({str(easy_file)!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert run("store", "export").stdout == before
    assert "not learning" not in run("solve", easy_file).stdout
    assert run("store", "export").stdout.startswith(before)
    assert records("store", "show")[0]["format"] == 2
