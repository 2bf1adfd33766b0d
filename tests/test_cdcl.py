"""Kissat and CaDiCaL under their options. These also check what native.py assumes of python-sat."""

import subprocess
import sys
from random import Random

import pytest
from helpers import brute_force, easy, formulas, holds, records, unsatisfiable
from hypothesis import given, settings
from hypothesis import strategies as st
from pysat.solvers import Solver
from test_proofs import refutes

import instaware
from instaware.engines.table import ENGINES

import generators

CDCL = ["cadical", "kissat"]
CHANGES = [
    (engine, {p.name: value})
    for engine in CDCL
    for p in ENGINES[engine].space.parameters
    for value in p.values[1:]
]


@pytest.mark.parametrize("engine", CDCL)
@settings(max_examples=40)
@given(formulas, st.integers(0, 10**6))
def test_any_setting_agrees_with_brute_force(tmp_path, engine, clauses, seed):
    params = ENGINES[engine].space.sample(Random(seed), {})
    result = instaware.solve(clauses, tmp_path / "p", engine=engine, params=params, defaults=True)
    assert result.status == brute_force(clauses)
    assert (
        holds(clauses, result.assignment)
        if result.assignment is not None
        else refutes(clauses, (tmp_path / "p").read_text())
    )


@pytest.mark.parametrize(("engine", "params"), CHANGES, ids=str)
def test_each_option_keeps_answers_and_proofs_right(tmp_path, engine, params):
    options = {"engine": engine, "params": params, "defaults": True}
    groups = generators.quasigroup(Random(0), 14, 1.6)  # at-most-one groups invite new variables
    assert holds(groups, instaware.solve(groups, **options).assignment)
    assert instaware.solve(unsatisfiable(5), tmp_path / "p", **options).status == "UNSAT"
    assert refutes(unsatisfiable(5), (tmp_path / "p").read_text())


@pytest.mark.parametrize("engine", CDCL)
def test_the_spaces_have_the_solvers_own_defaults_and_unknown_options_are_refused(engine):
    script = f"""
from importlib.util import find_spec
from instaware.engines.cdcl.child import SOLVERS
solver = SOLVERS[{engine!r}](find_spec("pysolvers").origin)
print({{name: solver.get(name) for name in {list(ENGINES[engine].space.default)}}})
solver.set("nonsense", 1)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    own = ENGINES[engine].space.default | {"factor": 1}
    assert done.stdout == f"{own}\n" and "does not take nonsense=1" in done.stderr


@pytest.mark.parametrize("engine", CDCL)
def test_options_reach_the_solver_and_its_environment_does_not(engine, monkeypatch):
    monkeypatch.setenv(f"{engine.upper()}_FORCEPHASE", "1")
    clauses = generators.ksat(Random(1), 3, 200, 3.9)
    found = [
        instaware.solve(clauses, engine=engine, defaults=True, params={"phase": phase}).assignment
        for phase in (0, 1, 1)
    ]
    monkeypatch.delenv(f"{engine.upper()}_FORCEPHASE")
    assert (
        found[0]
        != found[1]
        == found[2]
        == instaware.solve(clauses, engine=engine, defaults=True).assignment
    )


def test_one_option_is_fixed_and_the_rest_are_chosen(easy_file):
    (record,) = records("solve", easy_file, "--engine", "kissat", "--param", "stable=0")
    assert record["params"]["stable"] == 0 and "predicted" in " ".join(record["notes"])


def test_a_formula_of_many_blocks_arrives_whole():
    chain = [[-v, v + 1] for v in range(1, 200_000)]
    clauses = [
        *easy(),
        *([x + 60 * (x > 0) - 60 * (x < 0) for x in pair] for pair in chain),
        [61, 1],
        [61, -1],
    ]
    assert instaware.solve(clauses, engine="kissat", defaults=True).assignment[-1] == 200_060
    with Solver("minisat22", refuted := [*clauses, [-200_060, 2], [-200_060, -2]]) as other:
        assert not other.solve()
    assert instaware.solve(refuted, engine="cadical", defaults=True).status == "UNSAT"
