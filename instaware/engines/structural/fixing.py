"""Kissat, after symmetries have fixed what they can."""

from array import array
from dataclasses import replace

from instaware.cnf.formula import Formula
from instaware.engines.cdcl.search import CdclSearch
from instaware.engines.interface import Analysis, Answer, Engine, Finding, Inapplicable, Slice
from instaware.engines.problem import Problem
from instaware.engines.structural.stepwise import Steps, Stepwise
from instaware.records import Features, Run, Setting
from instaware.structure.confirm import Residual, joined
lazy from instaware.structure.symmetry import fixings, looks_symmetric

CUT = 0.25  # variables for each clause, above which 3-CNF may be long clauses that were cut


def _may_be_cut(features: Features) -> bool:
    return features["length_max"] == 3 and features["variables"] > CUT * features["clauses"]


def _price(features: Features) -> float:
    return (1e-6 if _may_be_cut(features) else 0.1e-6) * features["literals"]


def _find(problem: Problem) -> Finding | None:
    formula = problem.reduction.formula
    if _may_be_cut(problem.features("basic")):
        clauses = joined(problem.clause_set)
        if len(clauses) < formula.clauses:
            formula = Formula.from_clauses(map(list, clauses), formula.variables)
    return (
        Finding("clauses whose literals look symmetric", formula)
        if looks_symmetric(formula)
        else None
    )


class Fixing(Stepwise):
    _kissat: CdclSearch | None = None

    def search(self) -> Steps:
        formula = self.problem.reduction.formula
        residual = Residual(set(map(frozenset, ANALYSIS.of(self.problem).content)))
        yield from fixings(residual, formula.variables)
        if not residual.fixed:
            raise Inapplicable("no symmetry of the formula fixes a variable")
        fixed = formula.with_units(residual.fixed)
        rest = Problem(self.problem.name, None, lambda: fixed, self.problem.supervisor)
        self._kissat = CdclSearch(rest, Run(Setting("kissat", {}), self.run.seed))

    def advance(self, allowed: Slice) -> Answer | None:
        run, until = self.run, self.run.cost + allowed.seconds
        if not self._kissat:
            super().advance(allowed)
        if not (kissat := self._kissat):
            return None
        before = kissat.run.cost, kissat.run.seconds
        answer = kissat.advance(replace(allowed, seconds=until - run.cost))
        run.cost += kissat.run.cost - before[0]
        run.seconds += kissat.run.seconds - before[1]
        if answer and answer.assignment is not None:
            return Answer("SAT", self.problem.reduction.extend(array("i", answer.assignment)))
        return answer

    def close(self) -> None:
        if self._kissat:
            self._kissat.close()


ANALYSIS = Analysis("symmetry", _price, _find, decisive=True)
FIXING = Engine(Fixing, refutes=True, like="cadical", analysis=ANALYSIS)
