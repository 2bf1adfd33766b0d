"""All of an instance's features, whether or not a probe happens to solve it."""

import contextlib
import math
from collections.abc import Iterator

from instaware.attempt import Attempt
from instaware.cnf.formula import Formula
from instaware.cnf.propagate import propagate
from instaware.deadline import Deadline, Expired
from instaware.inputs import Source, load
from instaware.options import Options
from instaware.records import Features
from instaware.solvers.search import Problem


def problem_of(formula: Formula) -> Problem:
    # A refuted formula, like a solved one, leaves nothing to describe.
    reduction = propagate(formula) or propagate(Formula.from_clauses([]))
    assert reduction
    return Problem(formula, reduction)


@contextlib.contextmanager
def described(
    problem: Problem, options: Options, deadline: Deadline, lp: float = math.inf
) -> Iterator[Attempt]:
    """An attempt with its features in place. `lp` tightens the LP's budget, in seconds."""
    attempt = Attempt(problem, options, deadline, lambda note: None)
    try:
        attempt.probe(to_the_end=True)
        attempt.refine(lp)
        yield attempt
    finally:
        attempt.close()


def extract_features(
    source: Source, *, seed: int = 0, time: float | None = None, relaxed: bool = False
) -> Features:
    """By name. A group that ran out of time is left out."""
    options, deadline = Options(seed=seed, time=time), Deadline(time)
    with contextlib.suppress(Expired):
        problem = problem_of(load(source, relaxed, deadline))
        with described(problem, options, deadline) as attempt:
            return attempt.features
    return {}
