import re
import subprocess
import sys
from random import Random

import numpy as np
import pytest
from helpers import (
    BIN,
    ENGINES,
    brute_force,
    easy,
    endless,
    formulas,
    holds,
    printed_model,
    records,
    run,
    save,
    unsatisfiable,
)
from hypothesis import given, settings
from pysat.formula import CNF, WCNF, CNFPlus
from pysat.solvers import Solver

import instaware
from instaware.cli.output import value_lines

import generators


def hardish():
    """Satisfiable, and beyond the probes."""
    return generators.flat(Random(5), 220, 3, 4.8)


@pytest.mark.parametrize("engine", ["auto", *ENGINES])
@settings(max_examples=60)
@given(formulas)
def test_every_engine_agrees_with_brute_force(engine, clauses):
    steps = None if engine in ("cadical", "kissat") else 5000
    result = instaware.solve(clauses, engine=engine, max_steps=steps, learn=False)
    truth = brute_force(clauses)
    cannot_refute = engine in ("saps", "probsat") and truth == "UNSAT"
    assert result.status == truth or (cannot_refute and result.status == "UNKNOWN")
    assert result.status != "SAT" or holds(clauses, result.assignment)


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_auto_agrees_with_minisat(seed, jobs):
    clauses = generators.ksat(Random(seed), 3, 190, 4.3)
    with Solver("minisat22", clauses) as other:
        expected = "SAT" if other.solve() else "UNSAT"
    assert instaware.solve(clauses, jobs=jobs, time=30).status == expected


def test_a_wrong_assignment_is_never_returned(monkeypatch):
    monkeypatch.setattr("instaware.cnf.propagate.Reduction.extend", lambda self, _: self.original)
    result = instaware.solve(clauses := easy(), learn=False)
    assert holds(clauses, result.assignment) and result.engine == "cadical"
    assert any("does not satisfy" in note for note in result.notes)


def test_the_seed_decides_the_run():
    a, b, c = (instaware.solve(hardish(), engine="saps", seed=s, learn=False) for s in (1, 1, 2))
    assert (a.steps, a.params, a.assignment) == (b.steps, b.params, b.assignment)
    assert a.steps != c.steps


def test_fixed_parameters_hold_and_the_rest_are_chosen():
    for clauses in (easy(), hardish()):
        result = instaware.solve(clauses, engine="saps", params={"alpha": 1.11})
        assert result.params["alpha"] == 1.11 and holds(clauses, result.assignment)


def test_defaults_is_one_plain_run(home):
    result = instaware.solve(easy(), engine="saps", defaults=True, params={"wp": 0.02})
    assert result.params == {"alpha": 1.3, "rho": 0.8, "psmooth": 0.05, "wp": 0.02}
    assert len(result.runs) == 1 and not home.exists()


def test_the_shipped_prior_beats_the_defaults_on_quasigroups():
    graphs = [generators.quasigroup(Random(seed), 27, 1.6) for seed in range(5)]
    chosen, default = (
        sum(
            instaware.solve(g, engine="saps", defaults=d, learn=False, max_steps=3 * 10**6).steps
            for g in graphs
        )
        for d in (False, True)
    )
    assert 3 * chosen < default


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("limit", [0, 100, 700_000])
def test_step_limit_counts_all_local_search(limit, jobs):
    result = instaware.solve(endless(), engine="saps", max_steps=limit, jobs=jobs)
    assert (result.status, result.steps) == ("UNKNOWN", limit)


def test_a_single_run_gets_the_whole_step_limit():
    assert instaware.solve(endless(), defaults=True, jobs=4, max_steps=1000).steps == 1000
    assert instaware.solve(easy(), max_steps=10**20).status == "SAT"


def test_sources_of_every_kind(easy_file):
    padded = CNF(from_clauses=easy())
    padded.nv = 70
    for source in (easy_file, str(easy_file), np.array(easy()), iter(map(tuple, easy())), padded):
        assert holds(easy(), (assignment := instaware.solve(source).assignment))
    assert len(assignment) == 70


def test_what_is_not_plain_cnf_is_refused():
    limited = CNFPlus()
    limited.append([[1, 2], 0], is_atmost=True)
    for source in (
        limited,
        WCNF(),
        [[1, 0]],
        [[1.5]],
        [1, 2],
        [["a"]],
        [[2**40]],
        [[-(2**31)]],
        None,
    ):
        with pytest.raises(instaware.FormatError):
            instaware.solve(source)


def test_competition_output(tmp_path):
    done = run("solve", save(tmp_path / "f.cnf", clauses := hardish()), "--engine", "saps")
    lines = done.stdout.splitlines()
    assert all(re.match("[csv] ", line) for line in lines) and done.stderr == ""
    assert [line for line in lines if line[0] == "s"] == ["s SATISFIABLE"]
    assert holds(clauses, printed_model(done.stdout)) and done.returncode == 10
    assert "c answered by saps alpha=" in done.stdout


@pytest.mark.parametrize("count", [0, 1, 99_999, 100_000, 200_001])
def test_value_lines_are_short_and_whole(count):
    assignment = list(range(-1, -count - 1, -1))
    text = value_lines(assignment)
    assert printed_model(text) == assignment and max(map(len, text.splitlines())) <= 78


def test_json_fields(easy_file):
    (record,) = records("solve", easy_file)
    assert (record["instance"], record["status"], record["engine"]) == (
        str(easy_file),
        "SAT",
        "saps",
    )
    assert record["steps"] > 0 and 0 < record["search_seconds"] < record["seconds"]
    assert holds(easy(), record["assignment"])


def test_flags_of_kissat_and_cadical(easy_file):
    flags = ["-q", "-n", "-t", "9", "--time=9", "--seed=3", "--no-binary"]
    done = subprocess.run(
        [BIN / "instaware-sat", easy_file, *flags], capture_output=True, text=True
    )
    assert (done.stdout, done.returncode) == ("s SATISFIABLE\n", 10)
    assert (
        run("--version").stdout == run("solve", "--version").stdout == instaware.__version__ + "\n"
    )


@pytest.mark.parametrize(
    "arguments",
    [
        "--engine minisat",
        "--param alpha=0.5",
        "--param alpha=nan",
        "--param alpha",
        "--param beta=1",
        "--engine kissat --param rho=0.5",
        "--time -1",
        "--time nan",
        "--jobs 0",
        "--seed x",
        "--what",
    ],
)
def test_bad_options_are_one_line(easy_file, arguments):
    done = run("solve", easy_file, *arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)


def test_cnfgen_calls_it_in_place_of_cadical(monkeypatch):
    from cnfgen import PigeonholePrinciple

    monkeypatch.setenv("PATH", str(BIN))
    assert PigeonholePrinciple(5, 4).solve(cmd="instaware-sat", sameas="cadical") == (False, None)
    fits = PigeonholePrinciple(4, 4)
    satisfiable, assignment = fits.solve(cmd="instaware-sat", sameas="cadical")
    assert satisfiable and holds(list(fits), assignment)


def test_an_easy_solve_imports_nothing_heavy():
    code = f"import instaware, sys; instaware.solve({unsatisfiable(3)}); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "instaware.api.solve" in loaded
    assert not {"numpy", "scipy", "pandas", "joblib", "highspy"}.intersection(loaded)


@pytest.mark.parametrize("engine", ["cadical", "kissat"])
def test_cdcl_gives_models_where_it_would_add_variables(engine):
    clauses = generators.quasigroup(Random(0), 24, 1.6)  # at-most-one groups invite that
    result = instaware.solve(clauses, engine=engine, defaults=True)
    assert result.status == "SAT" and holds(clauses, result.assignment)


def test_limited_steps_go_to_the_engine_that_was_asked_for():
    result = instaware.solve(unsatisfiable(), engine="probsat", max_steps=500, learn=False)
    assert {run.setting.engine for run in result.runs} == {"probsat"} and result.steps == 500


@pytest.mark.parametrize("option", [{"time": "3"}, {"params": None}, {"seed": None}, {"jobs": "2"}])
def test_options_of_the_wrong_type_are_named(option):
    with pytest.raises(instaware.InstawareError, match=next(iter(option))):
        instaware.solve(easy(), **option)


def test_a_folder_stands_for_its_linked_folders_but_not_its_hidden_ones(tmp_path):
    for name in ("set/z/a.cnf", "other.cnf", "set/.ipynb_checkpoints/a.cnf", "elsewhere/b.cnf"):
        save(tmp_path / name, easy())
    (tmp_path / "set/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/up").symlink_to(tmp_path)
    (tmp_path / "set/latest").symlink_to(tmp_path / "set/z")
    found = [result.instance for result in instaware.stream(tmp_path / "set", learn=False)]
    assert found == [str(tmp_path / "set/link/b.cnf"), str(tmp_path / "set/z/a.cnf")]


def test_generated_plans_exist():
    problems = [generators.blocks_world(Random(seed), 6) for seed in range(10)]
    assert {instaware.solve(p, engine="cadical", learn=False).status for p in problems} == {"SAT"}
