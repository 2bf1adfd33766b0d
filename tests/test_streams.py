"""Exploring, explaining, and handing on what was learnt."""

import csv
import io
import re
import signal
from random import Random

import psutil
import pytest
from helpers import easy, eventually, records, run, save, start, unsatisfiable, wrapped, written
from test_store import stored

import instaware
from instaware.portfolio.exploring import Exploration
from instaware.portfolio.options import Options
from instaware.records import Episode, Run, Setting
from instaware.store.database import Store

import generators


def refutable(seed):
    return generators.ksat(Random(seed), 3, 190, 5)


@pytest.fixture
def tries(monkeypatch):
    """Makes exploration eager, and lists each instance's winner with the runs made after it."""
    monkeypatch.setattr("instaware.constants.EXPLORING_SHARE", 5)
    monkeypatch.setattr("instaware.constants.WORTH_A_TRY", 0)
    monkeypatch.setattr("instaware.portfolio.exploring.WORTH_SAVING", 0.001)
    monkeypatch.setattr("instaware.portfolio.exploring.MIDDLING", (100, 100))
    made, explore = [], Exploration.run

    def watched(self):
        made.append((self._session.winner, explore(self)))
        return made[-1][1]

    monkeypatch.setattr(Exploration, "run", watched)
    return made


@pytest.mark.parametrize("separately", [False, True])
def test_a_family_is_explored_under_the_winners_cap_and_a_new_one_is_not(tries, home, separately):
    sources = [*map(refutable, range(4)), generators.quasigroup(Random(0), 20, 1.6)]
    if separately:
        results = [instaware.solve(source, engine="kissat") for source in sources]
    else:
        results = list(instaware.stream(sources, engine="kissat"))
    assert [result.status for result in results] == ["UNSAT"] * 4 + ["SAT"]
    first, *family, stranger = tries
    assert not first[1] and not stranger[1] and sum(len(runs) for _, runs in family) >= 3
    for (winner, runs), episode in zip(tries, stored(home), strict=True):
        assert all(r.cost < 1.3 * winner.cost + 0.2 and r.setting != winner.setting for r in runs)
        assert {r.seed for r in runs} <= {r.seed for r in episode.runs}


def test_nothing_is_explored_without_learning(tries):
    list(instaware.stream(map(refutable, range(2)), engine="kissat"))
    list(instaware.stream(map(refutable, range(2, 4)), engine="kissat", learn=False))
    assert len(tries) == 2


def taught(home, folder, count=5):
    """Stores runs in which `stable=0` is five times as quick."""
    space, random = instaware.engines.table.ENGINES["kissat"].space, Random(0)
    for seed in range(count):
        settings = [Setting("kissat", space.sample(random, {}, 0.5)) for _ in range(20)]
        costs = [0.2 if setting.params["stable"] == 0 else 1.0 for setting in settings]
        runs = [
            Run(setting, at, cost, cost, True, position=at)
            for at, (setting, cost) in enumerate(zip(settings, costs, strict=True))
        ]
        features = instaware.extract_features(refutable(seed))
        Store(home).add(
            [Episode(f"{folder}{seed}", f"/secret/{folder}/{seed}.cnf", "UNSAT", features, runs)]
        )


def test_five_instances_help_the_sixth_and_predict_says_why(home, tmp_path):
    file = save(tmp_path / "f.cnf", refutable(9))
    before = instaware.predict(file, engine="kissat")
    taught(home, "rota")
    after = instaware.predict(file, engine="kissat")
    assert before.params["stable"] != 0 == after.params["stable"]
    assert (before.evidence.similar_instances, after.evidence.similar_runs) == (0, 100)
    most = after.effects[0]
    assert (most.name, most.value, most.instead) == ("stable", 0, 1)
    assert most.interval[0] < most.change < most.interval[1] and 2 < most.change < 7
    shown = run("predict", file, "--engine=kissat").stdout
    assert "stable=1 for 0 takes" in shown and "100 runs on 5 similar ones" in shown


def test_a_familys_runs_are_handed_on_without_names(home, tmp_path):
    taught(home, "rota")
    taught(home, "other", 1)
    exported = run("store", "export", "--family", "rota").stdout
    assert len(list(csv.DictReader(io.StringIO(exported)))) == 100
    assert "secret" not in exported and ".cnf" not in exported
    assert run("store", "import", "--home", tmp_path / "theirs", input=exported).returncode == 0
    theirs = instaware.predict(refutable(9), engine="kissat", home=tmp_path / "theirs")
    assert theirs.params["stable"] == 0 and theirs.evidence.similar_runs == 100
    (folder := tmp_path / "empty").mkdir()
    assert "no runs of that" in run("store", "export", "--family", ".", cwd=folder).stderr
    assert "no runs of that" in run("store", "export", "--family", "absent").stderr


def test_a_targets_runs_serve_a_copy_of_it_in_another_folder(tmp_path):
    files, mine = written(tmp_path / "set", [0.9, 0.91, 0.92]), wrapped(tmp_path / "mine")
    instaware.train(files, 2, hold_out=False, target=mine)
    instaware.solve(easy())
    exported = run("store", "export", "--target", mine).stdout
    assert str(tmp_path) not in exported and "saps" not in exported
    theirs = "--home", tmp_path / "home2", "--target", wrapped(tmp_path / "theirs")
    assert "--target" in run("store", "import", *theirs[:2], input=exported).stderr
    assert run("store", "import", *theirs, input=exported).returncode == 0
    (record,) = records("predict", files[0], *theirs)
    assert record["params"]["x"] == pytest.approx(0.91, abs=0.15)


@pytest.mark.parametrize(("flags", "label"), [([], "estimated"), (["--compare"], "measured")])
def test_a_stream_ends_with_the_time_saved(tmp_path, home, flags, label):
    files = [save(tmp_path / f"{n}.cnf", easy(n)) for n in (4, 5)]
    last = run("stream", *files, *flags).stderr.splitlines()[-1]
    change, *seconds = re.fullmatch(
        rf"time (saved|lost), {label}: (\S+) s \((\S+) s with learning, against (\S+) s under Kissat's defaults\)",
        last,
    ).groups()
    gap, ours, theirs = map(float, seconds)
    assert theirs - ours == pytest.approx(gap if change == "saved" else -gap, abs=0.02)
    assert "kissat" not in {r.setting.engine for e in stored(home) for r in e.runs}


def test_tune_races_the_engines_that_can_answer(tmp_path, home):
    files = [save(tmp_path / f"{n}.cnf", generators.ksat(Random(n), 3, 120, 6)) for n in range(4)]
    tuned = instaware.tune(files, runs=25, hold_out=False)
    engines = {r.setting.engine for e in stored(home) for r in e.runs}
    assert tuned.engine in engines == {"kissat", "cadical"} and "solve FILE" in tuned.command


def test_tune_finds_the_engine_that_is_far_the_best():
    tuned = instaware.tune(map(unsatisfiable, (10, 11, 12)), 6, time=0.5, hold_out=False)
    assert tuned.engine in ("matching", "symmetry") and tuned.beats_default


def test_tune_gives_a_result_when_its_budget_ends_among_the_engines(tmp_path):
    files = [save(tmp_path / f"{n}.cnf", generators.flat(Random(n), 150, 3, 4.8)) for n in range(4)]
    for runs in (3, 5, 8):
        tuned = instaware.tune(files, runs=runs, time=0.3, learn=False)
        assert tuned.ablation.keys() <= tuned.params.keys() and tuned.runs == runs


def test_a_familys_size_is_counted_past_the_neighbours():
    model = Options().predictor(print).posterior()
    features = instaware.extract_features(refutable(0))
    run = Run(Setting("kissat", {}), 1, 0.5, finished=True)
    model.learn(Episode(f"i{n}", "", "UNSAT", features, [run]) for n in range(60))
    assert model.model.family_size(features, "i0") == 59


def test_a_stream_says_when_its_budget_ran_out(endless_file, easy_file):
    assert "budget ran out" in run("stream", endless_file, easy_file, "--budget", 0.5).stderr
    assert "budget ran out" not in run("stream", easy_file, "--budget", 50).stderr


def test_an_interrupted_stream_says_so_and_claims_no_saving(endless_file, easy_file):
    with start("stream", endless_file, easy_file) as process:
        children = psutil.Process(process.pid).children
        assert eventually(lambda: any(c.cpu_times().user > 0.2 for c in children(recursive=True)))
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=20)[1]
    assert "interrupted" in said and "time saved" not in said
