"""The two stages of simplify-saps.toml."""

from pathlib import Path

from pysat.process import Processor
from pysat.solvers import Solver

from instaware import solve
from instaware.cnf.dimacs import read_dimacs
from instaware.cnf.formula import Formula


def simplify(instance: str, params: dict[str, int], output: str) -> str:
    """Only techniques under which a model of the result is part of a model of the original."""
    with Processor(read_dimacs(instance)) as processor:
        simplified = processor.process(**params)
    if not simplified.status:
        return "UNSAT"
    Path(output).write_text(Formula.from_clauses(simplified.clauses).dimacs())
    return "SUCCESS"


def search(instance: str, params: dict[str, float], seed: int, original: str) -> dict[str, object]:
    """The preprocessor is gone when its output comes from the cache, so a CDCL solver fills in
    the variables that it removed. That takes little more than loading the clauses."""
    formula = read_dimacs(instance)
    found = solve(formula, engine="saps", defaults=True, params=params, seed=seed)
    if found.status != "SAT":
        return {"status": found.status}
    kept = set(map(abs, formula.literals))
    with Solver("cadical153", read_dimacs(original)) as solver:
        solver.solve([literal for literal in found.assignment if abs(literal) in kept])
        return {"status": "SAT", "model": solver.get_model() or []}
