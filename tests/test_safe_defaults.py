"""No wrong result, lost output or dropped request. Only the command line and the public API."""

import gzip
import io
import json
import math
import os
import re
import resource
import sqlite3
import stat
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest
from helpers import (
    TESTS,
    easy,
    endless,
    eventually,
    holds,
    printed_model,
    records,
    run,
    save,
    start,
    unsatisfiable,
    wrapped,
    written,
)
from test_proofs import refutes

import instaware
from instaware import FormatError, InstawareError, Target

FAULTS = TESTS / "faults"
UNSAT = [[1, 2], [-1, 2], [1, -2], [-1, -2]]


@pytest.mark.parametrize("mode", ["r", "rb"])
def test_an_open_file_is_read_as_dimacs(tmp_path, mode):
    text = b"c caf\xe9\n" + (FAULTS / "unsat.cnf").read_bytes()
    (tmp_path / "f.cnf").write_bytes(text)
    (tmp_path / "f.gz").write_bytes(gzip.compress(text))
    memory = io.BytesIO(text) if mode == "rb" else io.StringIO(text.decode("latin-1"))
    with open(tmp_path / "f.cnf", mode) as plain, open(tmp_path / "f.gz", mode) as packed:
        for file in (plain, packed, memory):
            assert instaware.solve(file).status == "UNSAT" and not file.closed
    with gzip.open(tmp_path / "f.gz") as unpacked:
        assert [result.status for result in instaware.stream(unpacked)] == ["UNSAT"]
    with pytest.raises(InstawareError, match="cannot be read"):
        instaware.solve(plain)


@pytest.mark.parametrize(
    "source",
    [b"", b"p cnf 1 1\n1 0\n", [b"1 0", b"-1 0"], [bytearray(b"1")], [""], ["1"], [[True]],
     [[1, False]], np.ones((1, 1), bool), [{1: False}], {(1,): 0}, [[1.0]]],
    ids=repr,
)  # fmt: skip
def test_nothing_is_coerced_into_a_literal(source):
    with pytest.raises(FormatError):
        instaware.solve(source)


@pytest.mark.parametrize("clauses", [[[1]], [[1], [-1]]])
def test_a_result_is_neither_true_nor_false(clauses):
    with pytest.raises(TypeError, match=r"\.status"):
        bool(instaware.solve(clauses))


@pytest.mark.parametrize(
    ("call", "options", "named"),
    [
        ("solve", {"learn": "no"}, "learn"),
        ("solve", {"seed": 1.5}, "seed"),
        ("solve", {"jobs": True}, "jobs"),
        ("solve", {"proof": ""}, "proof"),
        ("solve", {"params": {"function": "exp", "eps": 1}}, "eps"),
        ("stream", {"budget": -1}, "budget"),
        ("predict", {"max_steps": 5}, "max-steps"),
        ("train", {"budget": 1, "defaults": True}, "defaults"),
        ("tune", {"max_steps": 5}, "max-steps"),
        ("tune", {"method": "focused", "surrogate": "gp"}, "surrogate"),
        ("tune", {"basic_runs": 5}, "basic-runs"),
        ("evaluate", {"defaults": True}, "defaults"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused_by_name(home, easy_file, call, options, named):
    with pytest.raises(InstawareError, match=named):
        getattr(instaware, call)(easy_file, **options)
    assert not home.exists()


@pytest.mark.parametrize("call", ["solve", "stream", "predict", "tune", "evaluate"])
def test_a_misspelt_option_is_an_error(easy_file, call):
    with pytest.raises(TypeError, match="'sed'; is it 'seed'"):
        getattr(instaware, call)(easy_file, sed=1)


@pytest.mark.parametrize("clauses", [[[1], [-1]], unsatisfiable(5)])
def test_a_proof_waits_for_a_late_reader(tmp_path, clauses):
    os.mkfifo(pipe := tmp_path / "p")
    with start("solve", save(tmp_path / "f.cnf", clauses), pipe) as process:
        time.sleep(0.7)
        assert process.poll() is None and refutes(clauses, pipe.read_text())
        assert process.wait(20) == 20


def test_a_reader_that_leaves_is_an_error_and_none_is_a_time_out(tmp_path):
    os.mkfifo(pipe := tmp_path / "p")
    file = save(tmp_path / "f.cnf", unsatisfiable(7))
    assert run("solve", file, pipe, "-t", 0.5).stdout.endswith("s UNKNOWN\n")
    threading.Thread(target=lambda: pipe.open().close()).start()
    done = run("solve", file, pipe)
    assert done.returncode == 1 and "reader left" in done.stderr and "\ns " not in done.stdout


def test_a_proof_on_redirected_standard_output_is_whole(tmp_path):
    with (tmp_path / "out").open("w") as out:
        run("solve", FAULTS / "unsat.cnf", "/dev/stdout", "-q", capture_output=False, stdout=out)
    proof, verdict = (tmp_path / "out").read_text().split("s ")
    assert verdict == "UNSATISFIABLE\n" and refutes(UNSAT, proof)


@pytest.mark.parametrize("name", ["p.frat.gz", "p.LPR", "p.frat", "p.drat.zst", "p.pbp"])
def test_a_proof_is_not_written_under_another_formats_name(tmp_path, name):
    done = run("solve", FAULTS / "unsat.cnf", tmp_path / name)
    assert (done.returncode, done.stdout) == (1, "") and not (tmp_path / name).exists()


def small_disk(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_proof_that_does_not_fit_is_no_answer(tmp_path):
    file = save(tmp_path / "f.cnf", unsatisfiable(7))
    done = run("solve", file, tmp_path / "p", "--no-learn", preexec_fn=small_disk(20_000))
    assert done.returncode == 1 and not (tmp_path / "p").read_text()


def test_exports_and_pages_arrive_whole_or_leave_the_old_file(tmp_path, easy_file):
    run("solve", easy_file)
    for name, command in {"r.csv": ("store", "export"), "r.html": ("report", "--out")}.items():
        (tmp_path / name).write_text("mine")
        done = run(*command, tmp_path / name, preexec_fn=small_disk(2000))
        assert done.returncode == 1 and name in done.stderr
        assert (tmp_path / name).read_text() == "mine" and not list(tmp_path.glob(".draft*"))
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    with start("store", "export", pipe):
        assert pipe.read_text() == run("store", "export").stdout
    (tmp_path / "link.csv").symlink_to("r.csv")
    run("store", "export", tmp_path / "link.csv")
    assert stat.S_ISFIFO(pipe.stat().st_mode) and (tmp_path / "r.csv").read_text() != "mine"


@pytest.mark.parametrize("ending", ["exit 30", "exit 1", "exit 20", "kill -SEGV $$", "sleep 9"])
def test_an_assignment_that_checks_is_an_answer(faults, ending):
    (faults / "exit30.sh").write_text((faults / "exit30.sh").read_text().replace("exit 30", ending))
    done = run("solve", "sat.cnf", "--target", "exit30.toml", "-t", 1.5)
    assert done.returncode == 10 and printed_model(done.stdout) == [1, -2, 3]
    assert run("solve", "unsat.cnf", "--target", "exit30.toml", "-t", 1).returncode in (0, 1)


@pytest.mark.parametrize(
    ("lines", "seeds", "info"),
    [
        ("{a}\n{b}", None, "0"),
        ("11 {a}\n12 {b}\n13 {a}", {11, 13}, "0"),
        ('"{a}","SAT"\r\n"{b}","UNSAT"', None, "SAT"),
        ("{a}\tsome words\n{b} x", None, "some words"),
        ('"11","{a}","7"\n"12","{b}","8"', {11}, "7"),
        ("11,{a},7\n12,{b},8", {11}, "7"),
        (None, None, "0"),
    ],
)
def test_each_form_of_instance_list(tmp_path, monkeypatch, lines, seeds, info):
    a, b = written(tmp_path / "set", [0.4, 0.6])
    (tmp_path / "list").write_text((lines or "").format(a="set/i0", b="set/i1"))
    more = f"instance_file = {'list' if lines else 'set'}\ncutoff_time = 1\nruncount_limit = 12"
    monkeypatch.setenv("WRAPPER_LOG", str(tmp_path / "log"))
    assert instaware.tune([], target=wrapped(tmp_path, more=more), hold_out=False).runs == 12
    calls = [json.loads(x.replace("'", '"')) for x in (tmp_path / "log").read_text().splitlines()]
    assert {call[0] for call in calls} == {str(a), str(b)}
    assert {call[1] for call in calls if call[0] == str(a)} == {info}
    used = {int(call[4]) for call in calls if call[0] == str(a)}
    assert (
        not seeds or seeds <= used or used <= seeds
    )  # no other seed until the listed ones are used


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("x real [1e-16, 1e-3] [1e-15] log", 1e-15),
        ("x [0, 1] [1e-15]", 1e-15),
        ("x [1e-300, 1e300] [0.1234567890123456] l", 0.1234567890123456),
        ("x [-1.7e308, 1.7e308] [1]", 1.0),
        ("x [0, 18446744073709551615] [9007199254740993] i", 9007199254740993),
    ],
)
def test_any_finite_range_is_kept_exactly(line, value):
    seen = []
    target = Target(lambda i, p: seen.append(p["x"]) or 1, line, name="t", isolated=False)
    instaware.tune(["a"], 0.3, target=target, time=5)
    low, high = (json.loads(x) for x in re.search(r"\[(.*?), (.*?)\]", line).groups())
    assert seen[0] == value and len(set(seen)) > 3 and all(low <= x <= high for x in seen)


@pytest.mark.parametrize(
    "line",
    ["overall_obj = median", "run_obj = runlength", "inter_obj = max", "always_race_default = 1",
     "deterministic = perhaps", "cutoff_time = 0", "cutof_time = 1"],
)  # fmt: skip
def test_a_scenario_key_works_or_is_refused(tmp_path, line):
    with pytest.raises(InstawareError, match=line.split()[0]):
        instaware.solve("a", target=wrapped(tmp_path, more=line))


def test_a_field_of_a_reply_is_not_dropped():
    target = Target(lambda i, p: {"quality": 1}, "x [0, 1] [0]", name="t", isolated=False)
    with pytest.raises(InstawareError, match="'quality'"):
        instaware.tune(["a"], 1, target=target)


def test_a_ready_made_target_has_the_installed_solvers_defaults(tmp_path, monkeypatch):
    (fake := tmp_path / "cadical").write_text(
        '#!/bin/sh\n[ "$1" = --help ] || exit 20\n'
        "echo '  --reduceint=2..1e6   reduce interval [25]'; echo '  --elim=bool   bve [false]'"
    )
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    result = instaware.solve(UNSAT, target=TESTS.parent / "solvers/cadical.toml", defaults=True)
    assert (result.params["reduceint"], result.params["elim"], result.params["phase"]) == (25, 0, 1)


def test_expected_seconds_is_the_mean():
    p = instaware.predict(unsatisfiable(9), prior=False)
    draws = 10 ** np.linspace(-12, 12, 20001)
    density = np.exp(-(((np.log10(draws) - p.log10_seconds) / p.log10_sd) ** 2) / 2)
    assert p.expected_seconds == pytest.approx(draws @ density / density.sum(), rel=0.01)


def test_a_chatty_reply_is_read_in_time(faults):
    done = run("solve", "set/1.txt", "--target", "chatty.txt", "--defaults", "-t", 3, timeout=10)
    assert done.returncode == 10


@pytest.mark.parametrize("opening", ["Result for HAL", "Result for this wrapper"])
def test_the_other_openings_of_a_reply(faults, opening):
    (faults / "stalls.sh").write_text(f"echo '{opening}: SUCCESS, 0.25, 0, 0, 1'")
    assert instaware.solve("set/1.txt", target="stalls.txt").runs[0].cost == 0.25


@pytest.mark.parametrize(
    "change",
    [
        "runs SET params = replace(params, 'alpha', 'alphq')",
        "runs SET params = '[1]'",
        'runs SET params = \'{"alpha": -3, "rho": null}\'',
        "runs SET cost = 'x', seed = x'00'",
        "runs SET cost = 1e308, engine = 'gone'",
        "runs SET cost = 0",
        "episodes SET features = '{\"variables\": NaN}'",
        "episodes SET features = '{\"variables\": 1e308}', status = 'UNSAT'",
        "episodes SET status = 7, instance = x'ff'",
        "machines SET factor = 0",
    ],
)
def test_nothing_in_a_store_stops_an_answer(tmp_path, home, change):
    file = save(tmp_path / "f.cnf", clauses := easy(3, 200))
    instaware.solve(file, engine="saps")
    sqlite3.connect(home / "store.sqlite", isolation_level=None).execute(f"UPDATE {change}")
    result = instaware.solve(file, engine="saps", params={"wp": 0.02})
    assert holds(clauses, result.assignment) and "predicted" in " ".join(result.notes)


def test_nothing_in_a_cache_or_in_place_of_a_store_stops_an_answer(home):
    list(instaware.stream([easy()]))
    (cache,) = home.glob("*.npz")
    arrays = dict(np.load(cache))
    np.savez(cache, **arrays | {"regression.mean": arrays["regression.mean"] * math.nan})
    assert instaware.solve(unsatisfiable(), engine="kissat").status == "UNSAT"
    for path in (cache, home / "store.sqlite"):
        path.unlink()
        os.mkfifo(path)
    assert instaware.solve(unsatisfiable(), engine="kissat").status == "UNSAT"


@pytest.mark.parametrize("name", ["-p.cnf", "--json", "a\nb.cnf", "\udcff.cnf"], ids=ascii)
def test_any_file_name_can_be_given(tmp_path, name):
    save(tmp_path / name, easy())
    assert run("solve", "-q", "--", name, cwd=tmp_path).returncode == 10
    assert run("stream", "--", name, name, cwd=tmp_path).stdout.count("SAT") == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
@pytest.mark.parametrize("kilobytes", [60_000, 130_000, 170_000, 330_000])
def test_little_memory_gives_an_answer_or_one_line(tmp_path, kilobytes):
    limit = lambda: resource.setrlimit(resource.RLIMIT_AS, (1024 * kilobytes,) * 2)  # noqa: E731
    done = run("solve", save(tmp_path / "f.cnf", unsatisfiable(8)), "-t", 20, preexec_fn=limit)
    assert (done.returncode, done.stderr.count("\n")) in ((20, 0), (1, 1))


def test_writers_on_a_shared_home_take_turns(tmp_path, home, monkeypatch):
    monkeypatch.setenv("INSTAWARE_SHARED_HOME", "1")
    files = [save(tmp_path / f"{seed}.cnf", easy(seed)) for seed in range(6)]
    for process in [start("solve", file) for file in files]:
        assert "not learning" not in process.communicate(timeout=60)[0]
    assert records("store", "show")[0]["instances"] == 6
    (home / "store.sqlite.lock").write_text("1\nanother-machine\n")
    before, done = (home / "store.sqlite").read_bytes(), run("solve", files[0], "-t", 1)
    assert done.returncode == 10 and "locked" in done.stdout
    assert (home / "store.sqlite").read_bytes() == before


def test_one_job_is_one_core(tmp_path):
    def cpu(process):
        return sum(sum(p.cpu_times()[:4]) for p in (process, *process.children(recursive=True)))

    began = time.monotonic()
    with start("solve", save(tmp_path / "f.cnf", endless()), "-t", 30) as process:
        assert eventually(lambda: cpu(psutil.Process(process.pid)) > 1.5, 30)
        assert cpu(psutil.Process(process.pid)) < 1.1 * (time.monotonic() - began)
        process.terminate()
    code = "import instaware, psutil; instaware.extract_features([[1, 2], [-1, -2]])"
    code += "; print(psutil.Process().num_threads())"
    quiet = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    assert subprocess.check_output([sys.executable, "-c", code], env=quiet) == b"1\n"


@pytest.mark.parametrize(
    "given",
    [
        {"conflicts": 10**4, "params": {"stable": 0}},
        {"conflicts": 10**4, "solver_options": {"stable": 0}},
        {"defaults": True, "params": {"stable": 0}},
    ],
)
def test_one_run_goes_to_the_engine_whose_option_is_given(given):
    result = instaware.solve(unsatisfiable(), **given)
    assert (result.status, result.engine, result.params["stable"]) == ("UNSAT", "kissat", 0)


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("--engine cadical --basic", "basic"),
        ("--basic --lrat", "basic"),
        ("--param stable=0 --lrat", "stable"),
        ("--engine kissat --max-steps 5", "max-steps"),
    ],
)
def test_an_option_of_an_engine_that_cannot_run_is_refused(flags, name, easy_file, tmp_path):
    done = run("solve", easy_file, tmp_path / "proof", *flags.split())
    assert done.returncode == 1 and name in done.stderr


def test_a_fixed_parameter_stays_active():
    long_clauses = [[1, 2, 3, 4], [-1, -2, -3, -4]]
    result = instaware.solve(long_clauses, engine="probsat", defaults=True, params={"eps": 1})
    assert (result.params["function"], result.params["eps"]) == ("poly", 1)
    plan = instaware.predict(unsatisfiable(), engine="kissat", params={"vivify": 0}).plan
    assert {(share.params["probe"], share.params["vivify"]) for share in plan} == {(1, 0)}


@pytest.mark.parametrize("unused", [{"budget": 5}, {"jobs": 2}, {"time": 1}])
def test_a_report_on_stored_runs_takes_no_limits(unused):
    with pytest.raises(instaware.InstawareError, match=f"{min(unused)} does not apply"):
        instaware.evaluate(**unused)


def test_a_word_is_not_taken_for_a_proofs_format(tmp_path):
    with pytest.raises(instaware.InstawareError, match="lrat must be True or False"):
        instaware.solve(unsatisfiable(), tmp_path / "proof", lrat="no")
