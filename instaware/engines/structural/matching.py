"""Refutation by counting. The analysis does all the work, so its run only gives the answer."""

from instaware.engines.interface import Analysis, Answer, Engine, Finding, Search, Slice
from instaware.engines.problem import Problem
from instaware.records import Features
lazy from instaware.structure.confirm import joined
lazy from instaware.structure.counting import find_overcrowding

SECONDS = 1e-4


def _price(features: Features) -> float | None:
    return 8e-6 * features["clauses"] + 1e-3 if 0.3 < features["binary"] < 1 else None


def _find(problem: Problem) -> Finding | None:
    if not (found := find_overcrowding(joined(problem.clause_set))):
        return None
    text = f"{len(found[0])} at-least-one clauses that share {len(found[1])} at-most-one groups"
    return Finding(text, found, SECONDS)


class Matching(Search):
    def advance(self, allowed: Slice) -> Answer | None:
        ANALYSIS.of(self.problem)
        self.run.cost = self.run.seconds = SECONDS
        return Answer("UNSAT")


ANALYSIS = Analysis("more pigeons than holes", _price, _find, timed=True)
MATCHING = Engine(Matching, refutes=True, analysis=ANALYSIS)
