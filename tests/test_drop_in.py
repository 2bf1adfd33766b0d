"""The command lines that other tools give Kissat and CaDiCaL."""

import io
import os
import pty
import re
import resource
import signal
import subprocess
import termios
import time
from contextlib import suppress
from random import Random

import psutil
import pytest
from helpers import (
    brute_force,
    easy,
    eventually,
    formulas,
    holds,
    literals,
    printed_model,
    records,
    run,
    save,
    start,
    unsatisfiable,
    written,
)
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from test_proofs import refutes
from test_store import stored
from xopen import xopen

import instaware

import generators

HARDER = [[61], [-61, 1, 2], [3, -3], [4, 4, 5], *generators.ksat(Random(0), 3, 60, 5.5)]


def steps(proof, binary, lrat):
    """Returns a proof's lines as text, with a deletion in LRAT left out."""
    if not binary:
        return [line for line in proof.decode().splitlines() if not (lrat and "d" in line)]
    lines, data = [], iter(proof)
    for kind in data:
        numbers, ends = [], 1 + (lrat and kind == ord("a"))
        while numbers.count(0) < ends:
            value = shift = 0
            while (byte := next(data)) > 127:
                value, shift = value | (byte - 128) << shift, shift + 7
            value |= byte << shift
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
        if kind == ord("a") or not lrat:
            lines.append("d " * (kind == ord("d")) + " ".join(map(str, numbers)))
    return lines


def lrat_refutes(clauses, lines):
    """Each hint must be a unit under the negated lemma, until one is false."""
    known = dict(enumerate(map(set, clauses), 1))
    for number, *rest in (list(map(int, line.split())) for line in lines):
        lemma, hints = rest[: rest.index(0)], rest[rest.index(0) + 1 : -1]
        false = set(lemma)
        for hint in hints:
            if len(left := known[hint] - false) != 1:
                break
            false.add(-left.pop())
        else:
            return False
        if left or number in known:
            return False
        if not lemma:
            return True
        known[number] = set(lemma)
    return False


def checks(clauses, proof, binary=False, lrat=False):
    lines = steps(proof, binary, lrat)
    return lrat_refutes(clauses, lines) if lrat else refutes(clauses, "\n".join(lines))


def test_the_lrat_checker_rejects_what_does_not_follow():
    assert lrat_refutes([[1], [-1]], ["3 0 1 2 0"])
    assert not lrat_refutes([[1], [-1]], ["3 0 1 0"])
    assert not lrat_refutes([[1, 2], [-1]], ["3 0 1 2 0"])


@pytest.mark.parametrize("mode", ["--unsat", "--sat", "--default"])
def test_leans_command_line(tmp_path, easy_file, mode):
    flags = "--lrat", "--binary=true", "--quiet", "--shrink=0", mode
    done = run("solve", save(tmp_path / "in.cnf", HARDER), proof := tmp_path / "out.lrat", *flags)
    assert (done.stdout, done.returncode) == ("s UNSATISFIABLE\n", 20)
    assert checks(HARDER, proof.read_bytes(), binary=True, lrat=True)
    done = run("solve", easy_file, proof, *flags)
    assert done.stdout.startswith("s SATISFIABLE\n") and holds(easy(), printed_model(done.stdout))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("p.gz", {"engine": "kissat", "binary": True}),
        ("p.bz2", {"engine": "cadical", "binary": True}),
        ("p.xz", {"engine": "kissat"}),
        ("p.lrat.gz", {}),
        ("p", {"lrat": True}),
        ("p", {"lrat": True, "binary": True}),
    ],
    ids=str,
)
def test_each_form_of_proof_is_valid_and_replaces_an_earlier_one(tmp_path, name, options):
    for _ in range(2):
        result = instaware.solve(HARDER, tmp_path / name, learn=False, **options)
    packed = (tmp_path / name).read_bytes().startswith((b"\x1f\x8b", b"BZh", b"\xfd7zXZ"))
    assert result.status == "UNSAT" and packed == name.endswith(("gz", "bz2", "xz"))
    with xopen(tmp_path / name, "rb") as file:
        assert checks(HARDER, file.read(), "binary" in options, "lrat" in name + str(options))


@settings(max_examples=40)
@given(formulas, st.booleans())
@example([[1, 2]] * 70 + [[]], True)
def test_lrat_of_untidy_formulas(tmp_path, clauses, binary):
    assume(brute_force(clauses) == "UNSAT")
    assert (
        instaware.solve(clauses, tmp_path / "p.lrat", binary=binary, learn=False).status == "UNSAT"
    )
    assert checks(clauses, (tmp_path / "p.lrat").read_bytes(), binary, lrat=True)


def test_a_proof_on_standard_output_has_no_comments_in_it(tmp_path):
    proof, verdict = run("solve", save(tmp_path / "f.cnf", HARDER), "-", "-v").stdout.split("s ")
    assert verdict == "UNSATISFIABLE\n" and refutes(HARDER, proof)


def test_force_overwrites_anything_but_the_input(tmp_path):
    file, other = (save(tmp_path / name, HARDER) for name in ("f.cnf", "other.cnf"))
    assert run("solve", "-f", file, other).returncode == 20 and refutes(HARDER, other.read_text())
    assert (
        run("solve", "-f", file, file).returncode == run("solve", "-w", file, file).returncode == 1
    )


def test_given_options_are_kept_and_the_rest_are_chosen(tmp_path):
    file = save(tmp_path / "f.cnf", unsatisfiable(5))
    flags = "--engine=kissat", "--sat", "--restartint=7", "--no-chrono", "--shrink=false"
    (record,) = records("solve", file, *flags)
    assert (
        record["params"].items() >= {"target": 2, "restartint": 7, "chrono": 0, "shrink": 0}.items()
    )
    assert "predicted" in " ".join(record["notes"])


@pytest.mark.parametrize("engine", ["cadical", "kissat"])
def test_an_option_outside_our_spaces_reaches_the_solver_and_is_not_learnt_from(home, engine):
    wide = [[v, -v - 1, v + 2] for v in range(1, 50)]
    for phase in (0, 1):
        given = {"plain": True, "lucky": 0, "forcephase": 1, "phase": phase}
        model = instaware.solve(wide, engine=engine, solver_options=given).assignment
        assert all((literal > 0) == phase for literal in model)
    assert engine not in {r.setting.engine for e in stored(home) for r in e.runs}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--nonsense"], "no option 'nonsense'"),
        (["--tiem", "5"], "is it '--time'"),
        (["--tiem=0.5"], "is it '--time'"),
        (["--shrink=9"], "0 to 3"),
        (["--shrink=much"], "whole number"),
        (["--frat=1"], "no option 'frat'"),
        (["--sat", "--engine=saps"], "takes none"),
        (["--sat", "--elimeffort=5", "--engine=kissat"], "elimeffort is an option of no solver"),
        (["--param=shrink=3", "--shrink=0"], "twice"),
        (["-w", "."], "cannot write"),
        (["-c", "5", "--engine=saps"], "no conflicts"),
        (["p.lrat", "--engine=kissat"], "cannot write a proof in LRAT"),
        (["p.lrat", "--no-lrat"], "must not be named"),
    ],
    ids=str,
)
def test_what_cannot_be_done_is_refused(tmp_path, easy_file, words, cause):
    done = run("solve", easy_file, *words, cwd=tmp_path)
    assert done.returncode == 1 and cause in done.stderr


@pytest.mark.parametrize("engine", ["auto", "kissat"])
def test_conflicts_bound_the_run_and_statistics_count_them(endless_file, engine):
    done = run("solve", endless_file, "--conflicts=1e3", "--statistics", "--engine", engine)
    figures = dict(re.findall(r"(?m)^c ([\w-]+): (\S+)", done.stdout.split("s UNKNOWN\n")[1]))
    assert done.returncode == 0 and 1000 <= int(figures["conflicts"]) < 1100
    assert int(figures["decisions"]) >= 1000 and figures["local-search-steps"] == "0"


def test_strict_partial_and_a_result_file(tmp_path):
    (file := tmp_path / "f.cnf").write_text("p cnf 4 1\n1 0\n-3 0\n")
    assert "declares 1 clauses" in run("solve", file, "--strict").stderr
    done = run("solve", file, "--partial", "-q", "--no-colors", "-w", tmp_path / "result")
    assert (done.stdout, done.returncode) == ("", 10)
    assert (tmp_path / "result").read_text() == "s SATISFIABLE\nv 1 -3 0\n"


@settings(max_examples=30)
@given(formulas, st.lists(st.lists(literals, max_size=3), max_size=4))
def test_the_first_cube_that_can_be_satisfied_gives_the_model(clauses, cubes):
    lines = [" ".join(map(str, x)) + " 0\n" for x in [*clauses, *(["a", *c] for c in cubes)]]
    result = instaware.solve(io.StringIO("p inccnf\n" + "".join(lines)))
    each = [[*clauses, *([x] for x in cube)] for cube in cubes or [[]]]
    first = next((whole for whole in each if brute_force(whole) == "SAT"), None)
    assert result.status == "UNSAT" if first is None else holds(first, result.assignment)


def test_a_parameter_overrides_a_configuration():
    options = {"params": {"stable": 2}, "solver_options": {"unsat": True}, "defaults": True}
    assert instaware.solve(easy(), engine="kissat", **options).params["stable"] == 2


def test_cubes_are_never_dropped(tmp_path):
    (file := tmp_path / "f.cnf").write_text("p inccnf\n1 0\na -1 0\n")
    assert run("solve", file, "--defaults", "-q", "-w", "-").stdout == "s UNSATISFIABLE\n"
    for words in (["solve", "--engine=saps"], ["predict"], ["solve", tmp_path / "p"]):
        assert "cubes" in run(words[0], file, *words[1:]).stderr
    file.write_text("p inccnf\n1 0\na 1 0\n-1 0\n")
    assert "no clause may follow" in run("solve", file).stderr


@pytest.mark.parametrize("engine", ["cadical", "kissat"])
def test_progress_is_logged_and_shown_on_a_terminal(endless_file, engine):
    flags = "--engine", engine, "-t", 3.5
    terminal, its_end = pty.openpty()
    os.set_blocking(terminal, False)
    termios.tcsetwinsize(its_end, (24, 250))
    with start("solve", endless_file, *flags, stderr=its_end):
        logged = run("solve", endless_file, *flags, "-v").stdout
    status = rf"\d s: {engine}.*, [\d,]+ conflicts, \d+% likely"
    assert re.search(status, logged) and re.search(status, os.read(terminal, 9999).decode())
    assert "warning" not in logged
    os.close(terminal), os.close(its_end)


def test_memory_is_limited_for_the_whole_tree(tmp_path):
    file = save(tmp_path / "f.cnf", generators.ksat(Random(0), 3, 40_000, 4.6))
    (record,) = records("solve", file, "--engine=kissat", "--defaults", "--memory", 55, "-t", 20)
    assert record["status"] == "UNKNOWN" and "memory limit of 55 MB" in record["notes"][-1]


def test_short_of_memory_one_run_goes_on(monkeypatch, endless_file):
    lines, over = [], [999]  # for a moment, once the scheduler has begun

    def resident():
        return over.pop() if over and lines and "likely" in lines[-1] else 0

    monkeypatch.setattr("instaware.api.job.resident_megabytes", resident)
    result = instaware.solve(endless_file, memory=500, time=3, on_progress=lines.append)
    assert "memory for only one run" in lines[-1] and result.seconds > 2.9


def test_the_cpu_limit_holds_for_the_whole_tree(endless_file):
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_CPU, (2, 2))}
    with start("solve", endless_file, "--jobs", 2, **limited) as process:
        output, used = process.stdout.read(), os.wait4(process.pid, 0)[2]
    assert output.endswith("s UNKNOWN\n") and 1.5 < used.ru_utime + used.ru_stime < 2.6


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGXCPU])
def test_children_are_waited_for_at_a_signal(endless_file, number):
    with start("solve", endless_file, "--engine=kissat", "--defaults") as process:
        tree = lambda: psutil.Process(process.pid).children(recursive=True)  # noqa: E731
        assert eventually(lambda: any(child.cpu_times().user > 0.7 for child in tree()))
        process.send_signal(number)
        assert process.stdout.read().endswith("s UNKNOWN\n")
        assert os.wait4(process.pid, 0)[2].ru_utime > 0.7


def test_ctrl_z_stops_a_target_and_the_pause_is_not_its_time(tmp_path):
    (target := tmp_path / "t.toml").write_text(
        """command = "sh -c 'until [ -e go ]; do sleep 0.1; done' {instance} {params}"\nreply = "exit"
        space = "x [0, 1] [0]\\n"\n"""
    )
    with start("solve", *written(tmp_path, "x"), "--target", target, "--defaults") as process:

        def states():
            with suppress(psutil.Error):
                tree = psutil.Process(process.pid).children(recursive=True)
                return {p.name(): p.status() for p in tree if p.name() in ("sh", "sleep")}

        assert eventually(lambda: len(states() or ()) == 2)
        process.send_signal(signal.SIGTSTP)
        assert eventually(lambda: (states() or {}).get("sh") == psutil.STATUS_STOPPED)
        time.sleep(3)
        (tmp_path / "go").touch()
        assert process.poll() is None
        process.send_signal(signal.SIGCONT)
        output = process.communicate(timeout=20)[0]
    assert "s SUCCESS" in output and float(re.search(r"took (\S+) s", output)[1]) < 2.5


def test_nohup_is_respected(endless_file):
    ignoring = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    with start("solve", endless_file, **ignoring) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.7)
        process.terminate()
