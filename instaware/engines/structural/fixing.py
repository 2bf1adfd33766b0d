"""Kissat, after symmetries have fixed what they can."""

from array import array
from dataclasses import replace

from instaware.cnf.formula import Formula
from instaware.engines.cdcl.search import CdclSearch
from instaware.engines.interface import Analysis, Answer, Engine, Finding, Inapplicable, Slice
from instaware.engines.problem import Problem
from instaware.engines.structural.stepwise import Steps, Stepwise
from instaware.records import Run, Setting


def _find(problem: Problem) -> Finding | None:
    from instaware.structure.symmetry import looks_symmetric

    return (
        Finding("clauses whose literals look symmetric")
        if looks_symmetric(problem.reduction.formula)
        else None
    )


class Fixing(Stepwise):
    _kissat: CdclSearch | None = None

    def search(self) -> Steps:
        from instaware.structure.confirm import Residual
        from instaware.structure.symmetry import fixings

        ANALYSIS.of(self.problem)
        formula, residual = self.problem.reduction.formula, Residual(self.problem.clause_set)
        yield from fixings(residual, formula.variables)
        if not residual.fixed:
            raise Inapplicable("no symmetry of the formula fixes a variable")
        ends = range(len(formula.literals) + 1, len(formula.literals) + len(residual.fixed) + 1)
        fixed = Formula(
            formula.variables,
            formula.literals + array("i", residual.fixed),
            formula.starts + array("i", ends),
        )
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


ANALYSIS = Analysis("symmetry", lambda features: 0.1e-6 * features["literals"], _find)
FIXING = Engine(Fixing, refutes=True, like="cadical", analysis=ANALYSIS)
