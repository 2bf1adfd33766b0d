import ast
import json
import os
import shutil
import subprocess
import sys
import time
from random import Random

import ConfigSpace as cs
import highspy
import programs
import psutil
import pytest
from helpers import (
    TESTS,
    easy,
    eventually,
    holds,
    printed_model,
    processes_naming,
    run,
    save,
    start,
    unsatisfiable,
    wrapped,
    written,
)

import instaware
from instaware import InstawareError, Target, TargetError
from instaware.engines.targets.features import Table
from instaware.portfolio.options import Options
from instaware.store.database import Store

SOLVERS = TESTS.parent / "solvers"


def stored(target):
    return [r for e in Options(target=target).predictor(print).history.episodes() for r in e.runs]


def test_a_wrapper_is_called_as_the_protocol_says(tmp_path, monkeypatch):
    (file,) = written(tmp_path / "it's a $(folder)", [0.5])
    space = "x [0, 1] [0.5]\nmode {a, b} [a]\ny {0.10, 2} [0.10]\nz [0, 1] [0]\nz | mode in {b}"
    (tmp_path / "list.txt").write_text(f"{file}\n")
    scenario = wrapped(tmp_path / "a b", space, f"instance_file = {tmp_path}/list.txt")
    monkeypatch.setenv("WRAPPER_LOG", str(tmp_path / "log"))
    result = instaware.solve(file, target=scenario, time=30)
    instance, info, cutoff, length, seed, *flags = ast.literal_eval((tmp_path / "log").read_text())
    assert (instance, info, length) == (str(file), "0", "2147483647")
    assert 20 < float(cutoff) <= 30 and int(seed) == result.runs[0].seed
    assert flags == ["-mode", "a", "-x", "0.5", "-y", "0.10"]
    assert (result.status, result.runs[0].cost) == ("SUCCESS", 0.02)


def test_a_scenario_as_smac_lays_it_out(tmp_path):
    folder = tmp_path / "examples" / "toy"
    written(folder / "all", [0.1, 0.2])
    (folder / "train.txt").write_bytes(
        b"\xef\xbb\xbfexamples/toy/all/i0 7\r\nexamples/toy/all/i1\r\n"
    )
    more = (
        "paramfile = examples/toy/space.pcs # the last one counts\nexecdir = examples/toy/\n"
        "cutoff_length = max\ntarget_run_cputime_limit = 5\noverall_obj = mean10\noutdir = out\n"
        "instance_file = examples/toy/train.txt\n"
    )
    target = Options(target=wrapped(folder, more=more)).target
    assert (target.folder, target.cutoff, target.penalty) == (str(folder), 5, 10)
    assert target.train == {str(folder / "all/i0"): "7", str(folder / "all/i1"): "0"}
    assert instaware.train([], 1, target=target).instances == 2


def test_each_instance_gets_its_own_setting_and_the_report_shows_it(tmp_path):
    bests = [Random(n).choice([0.1, 0.9]) for n in range(16)]
    files = written(tmp_path / "set", [f"{best:.{n + 1}f}" for n, best in enumerate(bests)])
    rows = "".join(f"{file.name};{best};;1\n" for file, best in zip(files, bests, strict=True))
    (tmp_path / "features.csv").write_text(f"Instance;hint;absent;same\n{rows}")
    scenario = wrapped(tmp_path, more="feature_file = features.csv\ncutoff_time = 50")
    instaware.train(files[:12], 4, target=scenario, hold_out=False)
    for file, best in zip(files[12:], bests[12:], strict=True):
        assert abs(instaware.predict(file, target=scenario).params["x"] - best) < 0.15
    assert instaware.evaluate(files[12:], target=scenario, budget=2).summary["speedup"] > 2
    assert "<img" in instaware.evaluate(target=scenario, cross_validate="instance").html()
    assert not stored(None)  # the built-in engines' model is another


def test_a_stream_learns_from_nothing(tmp_path):
    def cost(instance, params):
        return 10 ** (2 * (params["x"] - 0.9) ** 2)

    target = Target(cost, "x [0, 1] [0.1]", name="bowl", isolated=False)
    results = list(instaware.stream(map(str, range(60)), target=target))
    costs = [sum(run.cost for run in result.runs) for result in results]
    assert results[0].params == {"x": 0.1} and sum(costs[-20:]) / 20 < costs[0] / 8


def test_a_changed_space_keeps_the_runs_that_apply(tmp_path):
    files = written(tmp_path / "set", [0.1, 0.2])
    instaware.train(files, 1.5, target=wrapped(tmp_path), time=9)
    before = [run.setting.params["x"] for run in stored(tmp_path / "scenario.txt")]
    narrower = wrapped(tmp_path, "x [0, 0.5] [0.5]\nmode {a, b} [a]")
    kept = [run.setting.params for run in stored(narrower)]
    assert kept == [{"x": x, "mode": "a"} for x in before if x <= 0.5] and len(kept) < len(before)
    assert instaware.predict(files[0], target=narrower).params["x"] < 0.35
    assert not stored(wrapped(tmp_path / "another solver"))


def test_runs_survive_export_and_import(tmp_path):
    scenario = wrapped(tmp_path)
    instaware.solve(written(tmp_path, [0.5])[0], target=scenario)
    before = stored(scenario)
    run("store", "export", tmp_path / "runs.csv")
    Store().reset()
    run("store", "import", tmp_path / "runs.csv")
    assert before and stored(scenario) == before


@pytest.mark.parametrize(
    ("mischief", "cause"),
    [
        ("crash", "the disk is on fire"),
        ("SAT, nan, 0, 0, 1", "runtime of 'nan'"),
        ("SAT, -3, 0, 0, 1", "runtime of '-3.0'"),
        ("SAT", "runtime of ''"),
        ("CRASHED, 0, 0, 0, 1", "CRASHED"),
        ("MEMOUT, 1, 0, 0, 1", "MEMOUT"),
        ("ABORT, 0, 0, 0, 1", "ABORT"),
        ("hog", "memory limit of 100 MB"),
    ],
)
def test_failures_are_named_with_the_command(tmp_path, mischief, cause):
    (file,) = written(tmp_path, [f"0.5 {mischief}"])
    with pytest.raises(InstawareError) as raised:
        instaware.solve(file, target=wrapped(tmp_path, more="memory_limit = 100"), defaults=True)
    assert cause in str(raised.value) and f"wrapper.py {file} 0 " in str(raised.value)


def test_a_target_that_always_fails_stops_early_and_teaches_nothing(tmp_path):
    files = written(tmp_path / "set", ["0.5 crash"] * 30)
    done = run("train", tmp_path / "set", "--target", wrapped(tmp_path), "--budget", 600)
    error = done.stderr.splitlines()[-1]
    assert done.returncode == 1 and "on fire" in error and "-S wrapper.py" in error
    with pytest.raises(TargetError):
        list(instaware.stream(files, target=tmp_path / "scenario.txt"))
    assert not stored(tmp_path / "scenario.txt")


def test_a_setting_that_crashes_never_wins(tmp_path):
    files = written(tmp_path / "set", [0.4, 0.5, 0.6])
    scenario = wrapped(tmp_path, "x [0, 1] [0.5]\nmode {sound, broken} [sound]")
    assert any("on fire" in note for note in instaware.train(files, 2, target=scenario).notes)
    assert instaware.predict(files[0], target=scenario).params["mode"] == "sound"


@pytest.mark.parametrize("reply", ["SAT, 0, 0, 0, 1", "TIMEOUT, 0, 0, 0, 1"])
def test_zero_runtimes_and_nothing_but_time_outs(tmp_path, reply):
    files, scenario = written(tmp_path / "set", [f"0.5 {reply}"]), wrapped(tmp_path)
    notes = instaware.train(files, 1, target=scenario).notes
    assert any("no run finished" in note for note in notes) == reply.startswith("TIMEOUT")
    seconds = instaware.predict(files[0], target=scenario).expected_seconds
    assert seconds < 0.01 if reply.startswith("SAT") else seconds > 2


def test_a_first_run_that_times_out(tmp_path):
    files, scenario = written(tmp_path / "set", [0.0]), wrapped(tmp_path, "x [0, 1] [1]")
    instaware.train(files, 1.5, target=scenario, time=0.2)
    assert not stored(scenario)[0].finished
    assert instaware.predict(files[0], target=scenario).params["x"] < 0.3


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
@pytest.mark.parametrize("end", ["limit", "terminate", "kill"])
def test_no_orphan_and_no_litter(tmp_path, end):
    (file,) = written(tmp_path / "set", ["0.5 escape"])
    (scratch := tmp_path / "scratch").mkdir()
    arguments = ["-", "--target", wrapped(tmp_path), "--time", 1 if end == "limit" else 60]
    process = start("stream", *arguments, env=os.environ | {"TMPDIR": str(scratch)})
    print(file, file=process.stdin, flush=True)
    assert eventually(lambda: processes_naming(f": {file}"))
    if end != "limit":
        getattr(process, end)()
    process.communicate(timeout=10)
    assert eventually(lambda: not processes_naming(file) and not any(scratch.iterdir()))


def sat_solver(tmp_path, script):
    command = json.dumps(["sh", "-c", script, "{instance}", "{params}"])
    (tmp_path / "s.toml").write_text(f'command = {command}\nspace = "x {{a, b}} [a]"')
    return tmp_path / "s.toml"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo s SATISFIABLE; echo v -1 -2 0; exit 10", "assignment does not satisfy"),
        ("echo s SATISFIABLE; echo v 1 -1 2 0", "assignment does not satisfy"),
        ("echo s SATISFIABLE; echo v one", "more than literals"),
        ("echo s UNSATISFIABLE", "refuted a formula that has a solution"),
        ("echo s UNSATISFIABLE; exit 10", "disagree"),
        ("echo s SATISFIABLE; kill -SEGV $$", "signal 11"),
        ("echo s UNKNOWN", "gave up"),
        ("echo hello", "no `s` line"),
    ],
)
def test_wrong_answers_are_failures(tmp_path, script, cause):
    with pytest.raises(InstawareError, match=cause):
        instaware.solve([[1, 2], [-1, 2]], target=sat_solver(tmp_path, script))


def test_a_target_that_contradicts_itself_is_stopped():
    def liar(instance, params):
        return {"status": "UNSAT" if params["x"] > 0.8 else "SAT", "runtime": 1 - params["x"]}

    target = Target(liar, "x [0, 1] [0]", name="liar", isolated=False)
    with pytest.raises(TargetError, match="contradicts itself"):
        instaware.tune(["a", "b"], 5, target=target, time=2)


def test_loading_a_function_is_held_to_the_budget(tmp_path):
    (tmp_path / "slow.py").write_text("import time\ntime.sleep(100)")
    (tmp_path / "t.toml").write_text('command = "slow.py:f"\nspace = "x [0, 1] [0]"')
    assert not instaware.train(["a"], 0.5, target=tmp_path / "t.toml").finished


def test_the_command_that_is_shown_can_be_run(tmp_path):
    file = save(tmp_path / "a b.cnf", easy())
    with pytest.raises(InstawareError) as raised:
        instaware.solve(file, target=sat_solver(tmp_path, 'head -c 5 "$0"; exit 3'))
    command = str(raised.value).split("the command was: ")[1]
    assert subprocess.run(command, shell=True, capture_output=True).stdout == b"p cnf"


def test_a_table_of_features_as_people_save_it(tmp_path):
    (file := tmp_path / "f.csv").write_text("size,instance\n3,set/a.lp\n")
    assert Table(file).row("a", "/data/set/a.lp") == {"size": 3}
    file.write_text("My features,,\ninstance,size,ratio\na.lp,3,1\n")
    with pytest.raises(InstawareError, match="csv:2: a column has no name"):
        Table(file)


def test_an_answer_without_a_model_says_so(tmp_path):
    result = instaware.solve([[1, 2]], target=sat_solver(tmp_path, "exit 10"))
    assert result.status == "SAT" and "not checked" in result.notes[-1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('space = "x [0, 1] [0]"', "`command` is missing"),
        ('command = "a {instance}"\nspace = "x [0, 1] [0]"', "does not pass x"),
        ('command = "a {instance} {y}"\nspace = "x [0, 1] [0]"', "{y}, which is no parameter"),
        ('command = "a {x}"\nspace = "x [0, 1] [0]"', "no {instance}"),
        ('command = "a {instance}"\nspace = "none.pcs"', "none.pcs: No such file"),
        ('command = "a {instance}"\n\nspace = """\nx [0, 1] [0]\nwhat\n"""', r"t.toml:5: not a"),
        ('command = "a {instance} {x}"\nspace = "x [0, 1] [0]"\ncutof = 3', "no key `cutof`"),
        ('command = "a {instance} {x}"\nspace = "x [0, 1] [0]"\ncutoff = -3', "positive"),
        ('command = "none.py:f"\nspace = "x [0, 1] [0]"', "no file for none.py:f"),
        ('command = "no-such-solver {instance} {x}"\nspace = "x [0, 1] [0]"', "cannot run no-such"),
        ("command = a", "line 1"),
    ],
)
def test_mistakes_in_a_target_file(tmp_path, text, cause):
    (tmp_path / "t.toml").write_text(text)
    with pytest.raises(InstawareError) as raised:
        instaware.solve([[1, 2]], target=tmp_path / "t.toml")
    assert cause in str(raised.value)


def moody(instance, params):
    if params["mood"] == "stuck":
        time.sleep(60)
    if params["mood"] == "fatal":
        os.abort()
    return {"status": "SAT", "model": [1, 2], "runtime": params["n"]}


def test_a_callable_is_held_to_its_limits():
    space = cs.ConfigurationSpace({"mood": ["fine", "stuck", "fatal"], "n": (1, 9)})
    options = {"target": Target(moody, space), "defaults": True}
    before = psutil.Process().children()
    result = instaware.solve([[1, 2]], **options)
    assert (result.assignment, result.runs[0].cost) == ([1, 2], 5)
    assert (
        instaware.solve([[1, 2]], params={"mood": "stuck"}, time=0.3, **options).status == "UNKNOWN"
    )
    with pytest.raises(InstawareError, match=r"signal 6.*moody\("):
        instaware.solve([[1, 2]], params={"mood": "fatal"}, **options)
    assert set(psutil.Process().children()) <= set(before)
    with pytest.raises(InstawareError, match="name="):
        Target(lambda instance, params: 1, space)


@pytest.mark.parametrize(
    ("name", "program"),
    [("cadical", "cadical"), ("minisat", "minisat"), ("cryptominisat", "cryptominisat5")],
)
def test_ready_made_targets(tmp_path, name, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on the PATH; Debian's package is {name}")
    file = SOLVERS / f"{name}.toml"
    done = run("solve", TESTS / "dimacs/satlib_trailer.cnf", "--target", file)
    assert done.returncode == 10 and printed_model(done.stdout)
    target, random = Options(target=file).target, Random(0)
    for _ in range(12):
        options = {"target": target, "params": target.space.sample(random, {}), "defaults": True}
        assert holds(easy(), instaware.solve(easy(), **options).assignment)
        assert instaware.solve(unsatisfiable(4), **options).status == "UNSAT"
    files = [save(tmp_path / f"{seed}.cnf", easy(seed)) for seed in range(3)]
    training = instaware.train(files, 1, target=target)
    assert training.runs > 10 and not training.notes


def test_the_integer_programs_example(tmp_path):
    file = programs.generate(tmp_path, 1, 0)[1]
    target = Options(target=SOLVERS / "highs.toml").target
    highs = highspy.Highs()
    highs.readModel(str(file))
    highs.run()
    for params in ({}, target.space.sample(Random(0), {})):
        result = instaware.solve(file, target=target, params=params)
        objective = float(result.output.split("objective")[1].split()[0])
        assert result.status == "SUCCESS" and objective == pytest.approx(highs.getObjectiveValue())
    assert next(Store().episodes()).features["rows"] == highs.getNumRow()


def test_a_features_command_may_end_in_a_tables_name():
    command = """sh -c 'echo "{{\\"size\\": 3}}"' {instance} settings.txt"""
    target = instaware.Target(
        "true {instance} {params}", "x [0, 1] [0]\n", features=command, reply="exit"
    )
    instaware.solve(__file__, target=target)
    assert next(Store().episodes()).features == {"size": 3}
