"""`instaware.Solver`, against a fresh solver of another make for each call."""

import os
import re
import signal
import subprocess
import sys
import threading
from itertools import product
from random import Random

import numpy as np
import pytest
from helpers import BIN, TESTS, brute_force, easy, endless, formulas, holds, literals, unsatisfiable
from hypothesis import given, settings
from hypothesis import strategies as st
from pysat.examples import rc2
from pysat.formula import CNF, WCNF, CNFPlus
from pysat.solvers import Minisat22
from test_store import stored

import instaware
from instaware import FormatError, InstawareError, Solver

import generators


def satisfiable(clauses, assumptions=()):
    with Minisat22(bootstrap_with=clauses) as other:
        return other.solve(list(assumptions))


def check(solver, status, clauses, assumptions):
    assert status == solver.get_status() == satisfiable(clauses, assumptions)
    if status:
        assert holds([*clauses, *([x] for x in assumptions)], solver.get_model())
        assert solver.get_core() is None
    else:
        core = solver.get_core() or []
        assert set(core) <= set(assumptions) and not satisfiable(clauses, core)
        assert solver.get_model() is None


calls = st.tuples(
    st.sampled_from(
        ["add", "add", "add", "solve", "solve", "late", "propagate", "phases", "stats"]
    ),
    st.lists(literals, max_size=4),
)


@settings(max_examples=400)
@given(st.lists(calls, max_size=40))
def test_any_sequence_of_calls(sequence):
    with Solver() as solver:
        clauses = []
        for call, given_literals in sequence:
            if call == "add" and len(given_literals) > 1:
                solver.add_clause(given_literals)
                clauses.append(given_literals)
            elif call in ("solve", "late"):
                status = solver.solve(given_literals)
                if call == "late":  # the answer outlasts a change
                    solver.add_clause([1, -1])
                check(solver, status, clauses, given_literals)
                clauses += [[1, -1]] * (call == "late")
            elif call == "propagate":
                consistent, implied = solver.propagate(given_literals)
                assert consistent or not satisfiable(clauses, given_literals)
                assert not any(satisfiable(clauses, [*given_literals, -x]) for x in implied)
            elif call == "phases":
                solver.set_phases(given_literals)
            else:
                assert solver.accum_stats()["conflicts"] >= 0
        assert solver.nof_clauses() == len(clauses)


def test_calls_that_are_handed_to_the_portfolio(monkeypatch, home):
    monkeypatch.setattr("instaware.api.solver.HANDOVER_SECONDS", 0)
    random, clauses = Random(0), generators.ksat(Random(1), 3, 200, 4.1)
    with Solver("glucose4", clauses) as solver:
        for _ in range(8):
            assumptions = generators.signed(random, random.sample(range(1, 201), 2))
            check(solver, solver.solve(assumptions), clauses, assumptions)
            solver.add_clause(clause := generators.signed(random, random.sample(range(1, 201), 3)))
            clauses.append(clause)
    assert stored(home)


def test_a_hard_call_gets_the_engine_that_suits_it():
    pigeons = [[*clause, -200] for clause in unsatisfiable(12)]
    with Solver(bootstrap_with=pigeons) as solver:
        assert solver.solve([201, 200]) is False and solver.engine in ("matching", "symmetry")
        assert 200 in solver.get_core() and solver.solve([-200]) and solver.time_accum() > 0


@settings(max_examples=30)
@given(formulas)
def test_enumeration_gives_each_model_once(clauses):
    with Solver(bootstrap_with=clauses) as solver:
        every = product(*([-v, v] for v in range(1, solver.nof_vars() + 1)))
        assert sorted(solver.enum_models()) == sorted(list(m) for m in every if holds(clauses, m))


def test_a_budget_is_unknown_and_never_a_refutation():
    with Solver(bootstrap_with=unsatisfiable(7)) as solver:
        solver.conf_budget(50)
        assert solver.solve_limited() is None and 50 <= solver.accum_stats()["conflicts"] < 100
        assert solver.get_core() is solver.get_model() is None
    with Solver(bootstrap_with=endless()) as solver:
        solver.prop_budget(10_000)
        assert solver.solve_limited() is None and solver.accum_stats()["propagations"] >= 10_000
    with Solver(bootstrap_with=generators.hidden_model(Random(0), 200, 4.3, 1.0)) as solver:
        solver.conf_budget(1)
        assert solver.solve()


@pytest.mark.parametrize("after", [0.05, 0.8])
def test_another_thread_interrupts(after):
    with Solver(bootstrap_with=[[*clause, -999] for clause in endless()]) as solver:
        threading.Timer(after, solver.interrupt).start()
        assert solver.solve_limited([999], expect_interrupt=True) is None
        assert solver.solve_limited([-999]) is None and solver.solve([-999])
        solver.clear_interrupt()
        assert solver.solve_limited([-999])


def test_ctrl_c_is_a_keyboard_interrupt_and_the_solver_goes_on():
    with Solver(bootstrap_with=[[*clause, -999] for clause in endless()]) as solver:
        solver.conf_budget(10**9)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            solver.solve_limited([999])
        assert solver.solve([-999])


def test_phases_are_followed():
    with Solver(bootstrap_with=[[1, 2, 3], [4, -5]]) as solver:
        solver.set_phases(wanted := [-1, 2, -3, -4, -5])
        assert solver.solve() and solver.get_model() == wanted


@pytest.mark.parametrize("bad", [[1, 0], [2**31], [-(2**31)], [True], ["1"], b"1", [1.0], None])
def test_a_bad_literal_is_an_error_and_changes_nothing(bad):
    with Solver(bootstrap_with=[[-1]]) as solver:
        for call in (solver.add_clause, solver.solve, solver.set_phases, solver.propagate):
            with pytest.raises(FormatError):
                call(bad)
        assert solver.solve() and solver.get_model() == [-1]
    with pytest.raises(InstawareError, match="deleted"):
        solver.solve()


def test_cardinality_constraints_are_not_dropped():
    (formula := CNFPlus()).append([[1, 2], 1], is_atmost=True)
    with pytest.raises(FormatError, match="cardinality"):
        Solver(bootstrap_with=formula)


def test_rc2_finds_the_optimum(monkeypatch):
    weighted, random = WCNF(), Random(0)
    weighted.extend(generators.ksat(random, 3, 30, 2))
    for clause in generators.ksat(random, 2, 30, 3):
        weighted.append(clause, weight=random.randint(1, 5))
    (theirs := rc2.RC2(weighted)).compute()
    monkeypatch.setattr(rc2, "Solver", Solver)
    with rc2.RC2(weighted, adapt=True, exhaust=True, minz=True) as ours:
        assert ours.compute() and isinstance(ours.oracle, Solver) and ours.cost == theirs.cost > 0


def test_cpmpy_counts_the_queens_and_finds_a_core():
    script = """
import cpmpy as cp, instaware
queens, spare = cp.intvar(0, 5, shape=6), cp.boolvar(2)
model = cp.Model([cp.AllDifferent([q + i * k for i, q in enumerate(queens)]) for k in (-1, 0, 1)])
print(instaware.CPM_instaware(model).solveAll(time_limit=30))
solver = instaware.CPM_instaware(model)
solver += spare[0].implies(queens[0] + 2 * queens[1] == 0)
print(solver.solve(assumptions=list(spare)), [str(x) for x in solver.get_core()] == [str(spare[0])])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "4\nFalse True\n", done.stderr


def test_numpy_arrays_and_python_sats_formulas():
    table = np.array(easy(), np.int64)
    flat = np.c_[table, np.zeros(len(table), int)].ravel()
    for source in (
        table,
        table.astype(np.int8),
        np.asfortranarray(table),
        flat,
        CNF(from_clauses=easy()),
    ):
        assert holds(easy(), instaware.solve(source, learn=False).assignment)
    assert instaware.solve(np.array([1, 0, 0])).status == "UNSAT"
    for bad in (table.astype(float), table > 0, table * 2**32, flat[:-1], flat.reshape(-1, 4)):
        with pytest.raises(FormatError):
            instaware.solve(bad)


def test_a_loop_over_trivial_formulas_stays_right_and_stops_being_stored(home, monkeypatch):
    monkeypatch.setattr("instaware.api.loops.TRIVIAL", 5)
    monkeypatch.setattr("instaware.api.loops.AFTER", 20)
    for seed in range(60):
        clauses = generators.ksat(Random(seed), 3, 9, 5)
        result = instaware.solve(clauses)
        assert result.status == brute_force(clauses)
        assert result.status == "UNSAT" or holds(clauses, result.assignment)
    assert 10 < len(stored(home)) <= 20
    assert instaware.solve(unsatisfiable(10)).status == "UNSAT" and len(stored(home)[-1].runs) > 1


def test_the_manuals_recipes_give_what_they_say():
    blocks = re.findall(
        r"(?s)```python\n(.*?)```", (TESTS.parent / "docs/your-tool.md").read_text()
    )
    script, claims = re.subn(
        r"(?m)^( *)(.+)  # ([\[(TF].*)$", r"\1assert \2 == \3", "\n".join(blocks)
    )
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment)
    assert (claims, done.returncode) == (4, 0), done.stderr
