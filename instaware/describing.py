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


@contextlib.contextmanager
def described(
    source: Source, options: Options, deadline: Deadline, lp: float = math.inf
) -> Iterator[Attempt]:
    """An attempt with its features in place. `lp` tightens the LP's budget, in seconds."""
    formula = load(source, options.relaxed, deadline)
    # A refuted formula, like a solved one, leaves nothing to describe.
    reduction = propagate(formula) or propagate(Formula.from_clauses([]))
    assert reduction
    attempt = Attempt(Problem(formula, reduction), options, deadline, lambda note: None)
    try:
        attempt.probe(to_the_end=True)
        attempt.relax(lp)
        yield attempt
    finally:
        attempt.close()


def extract_features(
    source: Source, *, seed: int = 0, time: float | None = None, relaxed: bool = False
) -> Features:
    """By name. A group that ran out of time is left out."""
    options = Options(seed=seed, time=time, relaxed=relaxed)
    with contextlib.suppress(Expired), described(source, options, Deadline(time)) as attempt:
        return attempt.features
    return {}
