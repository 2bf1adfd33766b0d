import csv
import io
import json
import shutil
import sqlite3
import time
from random import Random

import numpy as np
import pytest
from helpers import TESTS, easy, records, run, save, start, unsatisfiable

import instaware
from instaware.portfolio.options import Options
from instaware.store.database import Store


def stored(home):
    return list(Store(home).episodes())


def many(folder, count):
    return [save(folder / f"{seed}.cnf", easy(seed)) for seed in range(count)]


def test_simultaneous_solves_lose_no_run(tmp_path, home):
    files = many(tmp_path, 32)
    processes = [start("solve", file) for file in files]
    assert not any("not learning" in process.communicate(timeout=120)[0] for process in processes)
    assert sorted(e.name for e in stored(home)) == sorted(map(str, files))
    assert all(any(run.finished for run in e.runs) for e in stored(home))


def test_sigkill_loses_nothing_that_was_reported(tmp_path, home):
    many(tmp_path / "set", 150)
    random, reported = Random(0), 0
    for _ in range(8):
        process = start("stream", tmp_path / "set", "--json", "--jobs", random.choice([1, 2]))
        first = process.stdout.readline()
        time.sleep(random.uniform(0, 0.2))
        process.kill()
        reported += (first + process.stdout.read()).count("\n")
        process.communicate()
        assert Store(home).query("PRAGMA integrity_check") == [("ok",)]
        assert len(stored(home)) >= reported > 0 and all(e.runs for e in stored(home))
        reported = len(stored(home))


def damage(home):
    (home / "store.sqlite").write_bytes(b"not a database" * 100)


def cut(home):
    (home / "store.sqlite").write_bytes((home / "store.sqlite").read_bytes()[:5000])


def from_the_future(home):
    sqlite3.connect(home / "store.sqlite", isolation_level=None).execute("PRAGMA user_version = 99")


def someone_elses(home):
    (home / "store.sqlite").unlink()
    sqlite3.connect(home / "store.sqlite", isolation_level=None).execute("CREATE TABLE t (x)")


@pytest.mark.parametrize("trouble", [damage, cut, from_the_future, someone_elses])
def test_a_bad_store_costs_one_line_and_is_left_alone(tmp_path, home, easy_file, trouble):
    run("solve", easy_file)
    trouble(home)
    before = (home / "store.sqlite").read_bytes()
    done = run("solve", save(tmp_path / "hard.cnf", unsatisfiable(8)))
    assert done.returncode == 20 and done.stdout.count("c not learning") == 1
    done = run("stream", easy_file, easy_file)
    assert done.stdout.count("SAT") == 2 and done.stderr.count("c not learning") == 1
    assert run("store", "show").returncode == 1
    assert (home / "store.sqlite").read_bytes() == before


def test_a_newer_format_is_refused_by_name(home, easy_file):
    run("solve", easy_file)
    from_the_future(home)
    assert "format 99 is newer" in run("store", "export").stderr


def test_the_answer_comes_before_the_wait_for_a_lock(home, easy_file):
    run("solve", easy_file)
    lock = sqlite3.connect(home / "store.sqlite", isolation_level=None)
    lock.execute("BEGIN EXCLUSIVE")
    process = start("solve", easy_file, "-n", "--time", 2)
    assert "s SATISFIABLE\n" in iter(process.stdout.readline, "")
    assert process.poll() is None
    assert "locked" in process.stdout.read() and process.wait(20) == 10
    process.communicate()


def test_a_home_that_cannot_be_made_costs_one_line(easy_file):
    done = run("solve", easy_file, "--home", easy_file / "below")
    assert done.returncode == 10 and done.stdout.count("c not learning") == 1


def test_no_learn_writes_nothing(home, easy_file):
    for command in ("solve", "stream", "predict"):
        assert run(command, easy_file, "--no-learn").stdout
    assert run("store", "show").returncode == 0 and not home.exists()


def test_export_and_import_merge_without_doubling(tmp_path, home):
    save(tmp_path / "=cmd|'x',\"y\".cnf", easy(9))
    run("solve", "=cmd|'x',\"y\".cnf", cwd=tmp_path)
    run("stream", *many(tmp_path, 3), "--home", tmp_path / "other")
    ours, theirs = stored(home), stored(tmp_path / "other")
    exported = run("store", "export").stdout
    assert {row["name"][:2] for row in csv.DictReader(io.StringIO(exported))} == {"'="}
    for added in (len(ours[0].runs), 0):
        assert (
            records("store", "import", "--home", tmp_path / "other", input=exported)[0]["added"]
            == added
        )
    assert stored(tmp_path / "other") == theirs + ours


def test_import_takes_what_a_spreadsheet_saved(tmp_path, home):
    run("stream", *many(tmp_path, 3))
    header, *rows = csv.reader(io.StringIO(run("store", "export").stdout))
    with (tmp_path / "saved.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *reversed(rows), [""] * len(header)])
    run("store", "import", tmp_path / "saved.csv", "--home", tmp_path / "other")
    assert stored(tmp_path / "other") == stored(home)


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("cost", "nan"),
        ("cost", "-1"),
        ("cost", "0,5"),
        ("params", "[]"),
        ("params", "["),
        ("finished", ""),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(tmp_path, easy_file, column, value):
    run("solve", easy_file)
    header, *rows = csv.reader(io.StringIO(run("store", "export").stdout))
    rows[2][header.index(column)] = value
    with (tmp_path / "bad.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    done = run("store", "import", tmp_path / "bad.csv", "--home", tmp_path / "other")
    assert done.returncode == 1 and f"bad.csv:4: {column}" in done.stderr
    assert stored(tmp_path / "other") == []


def test_reset_asks_first(home, easy_file):
    run("stream", easy_file)
    (home / "mine.txt").touch()
    for answer in ("", "n\n"):
        assert run("store", "reset", input=answer).returncode == 1 and stored(home)
    assert run("store", "reset", input="y\n").returncode == 0
    assert [path.name for path in home.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize("fate", ["deleted", "damaged"])
def test_the_posterior_is_only_a_cache(tmp_path, home, fate):
    list(instaware.stream(many(tmp_path, 5)))
    learnt = Options().predictor(print).posterior().model.regression.mean
    (cache,) = home.glob("*.npz")
    cache.unlink() if fate == "deleted" else cache.write_bytes(cache.read_bytes()[:9999])
    np.testing.assert_allclose(Options().predictor(print).posterior().model.regression.mean, learnt)


def test_runs_with_other_features_stay_usable(tmp_path, home, easy_file):
    list(instaware.stream(many(tmp_path, 10), learn=True, home=tmp_path / "old"))
    episodes = stored(tmp_path / "old")
    for episode in episodes:
        episode.feature_version = 0
        episode.features = {"retired": 1.0} | dict(list(episode.features.items())[:20])
    unsure = instaware.predict(easy_file, engine="saps", prior=False).log10_sd
    Store(home).add(episodes)
    assert instaware.predict(easy_file, engine="saps", prior=False).log10_sd < 0.7 * unsure


@pytest.mark.parametrize("folder", sorted((TESTS / "stores").iterdir()), ids=lambda path: path.name)
def test_stores_of_every_released_format_open_whole(folder, home, easy_file):
    shutil.copytree(folder, home)
    expected = list(csv.DictReader((folder / "runs.csv").read_text().splitlines()))
    assert "not learning" not in run("solve", easy_file).stdout
    exported = list(csv.DictReader(io.StringIO(run("store", "export").stdout)))
    assert len(exported) > len(expected) > 0
    for old, new in zip(expected, exported, strict=False):
        assert old.items() <= new.items()
    assert json.loads(run("store", "import", folder / "runs.csv", "--json").stdout)["added"] == 0
    assert records("predict", easy_file)[0]["notes"] == []


def test_a_partial_import_is_completed_by_the_whole(tmp_path, home, easy_file):
    run("solve", easy_file)
    lines = run("store", "export").stdout.splitlines(keepends=True)
    for part in ([lines[0], lines[2]], lines):
        run("store", "import", "--home", tmp_path / "other", input="".join(part))
    assert stored(tmp_path / "other") == stored(home)


def test_only_our_own_files_are_ever_replaced(tmp_path, home, easy_file):
    backup, notes = tmp_path / "backup.csv", home / "posterior-notes.npz"
    home.mkdir()
    for file in (backup, notes):
        file.write_text("mine")
    assert run("store", "export", backup).returncode == 1  # nothing to put there yet
    run("stream", easy_file)
    assert run("store", "export", easy_file).returncode == 1
    run("store", "reset", "--yes")
    assert backup.read_text() == notes.read_text() == "mine" and easy_file.read_text()[0] == "p"


def test_a_passing_lock_does_not_set_the_cache_back(tmp_path, home):
    list(instaware.stream(many(tmp_path, 3)))
    lock = sqlite3.connect(home / "store.sqlite", isolation_level=None)
    lock.execute("BEGIN EXCLUSIVE")
    assert Options().predictor(print, brief=True).posterior().upto == 3


def test_a_damaged_archive_is_one_line(tmp_path):
    (tmp_path / "runs.csv.gz").write_bytes(b"\x1f\x8b\x08" + bytes(7) + b"\xff" * 50)
    assert run("store", "import", tmp_path / "runs.csv.gz").stderr.count("\n") == 1


@pytest.mark.parametrize("content", ["", "foo,bar\n"])
def test_an_import_of_anything_but_exports_adds_nothing(tmp_path, easy_file, content):
    instaware.solve(easy_file)
    run("store", "export", good := tmp_path / "good.csv")
    (bad := tmp_path / "bad.csv").write_text(content)
    done = run("store", "import", good, bad, "--home", tmp_path / "other")
    assert done.returncode == 1 and "no column" in done.stderr and not stored(tmp_path / "other")


@pytest.mark.parametrize("name", ["", "absent/runs.csv"])
def test_an_export_that_cannot_be_written_names_the_file(tmp_path, name):
    done = run("store", "export", name, cwd=tmp_path)
    assert done.stderr.startswith(f"instaware: error: cannot write {name!r}")
    assert not list(tmp_path.glob(".draft*"))
