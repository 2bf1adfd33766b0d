"""Gaussian elimination, for a formula that is parity constraints and little else."""

from array import array

from instaware.engines.interface import Analysis, Answer, Engine, Finding, Inapplicable
from instaware.engines.problem import Problem
from instaware.engines.structural.stepwise import Steps, Stepwise
from instaware.records import Features
lazy from instaware.structure import confirm
lazy from instaware.structure.parity import find_parities

LEAST_SHARE = 0.9  # of the clauses. The rest rule out a solution, but not a refutation.


def _price(features: Features) -> float | None:
    # In a parity constraint, each variable is as often negative as positive.
    likely = features["variable_skew"] < 0.01 or features["parity_clauses"] > LEAST_SHARE
    return 1e-6 * features["clauses"] if likely else None


def _find(problem: Problem) -> Finding | None:
    constraints, covered = find_parities(problem.clause_set)
    if covered < LEAST_SHARE * len(problem.clause_set):
        return None
    rows = len(constraints)
    seconds = 1e-3 + 5e-6 * rows + rows**2 * (1e-8 + 2e-12 * rows)
    return Finding(f"a system of {rows} parity constraints", constraints, seconds)


class Gauss(Stepwise):
    """A row is an integer: bit 0 is its right side, and bit v its variable v."""

    def search(self) -> Steps:
        constraints, pivots = ANALYSIS.of(self.problem).content, dict[int, tuple[int, int]]()
        for number, (variables, odd) in enumerate(constraints):
            row, parts = sum(1 << v for v in variables) | odd, 1 << number
            while pivot := pivots.get(row.bit_length() - 1):
                row, parts = row ^ pivot[0], parts ^ pivot[1]
            if row == 1:
                confirm.contradiction(c for at, c in enumerate(constraints) if parts >> at & 1)
                return Answer("UNSAT")
            if row:
                pivots[row.bit_length() - 1] = row, parts
            yield
        true, reduction = 1, self.problem.reduction
        for variable in sorted(pivots):
            true |= (pivots[variable][0] & true).bit_count() % 2 << variable
        variables = range(1, reduction.formula.variables + 1)
        literals = array("i", [v if true >> v & 1 else -v for v in variables])
        if any(map(set(literals).isdisjoint, self.problem.clause_set)):
            raise Inapplicable("the parity constraints alone do not decide the formula")
        return Answer("SAT", reduction.extend(literals))


ANALYSIS = Analysis("a system of parity constraints", _price, _find, timed=True)
GAUSS = Engine(Gauss, refutes=True, analysis=ANALYSIS)
