"""All of an instance's features, whether or not a probe happens to solve it."""

import contextlib

from instaware.cnf.sources import Source
from instaware.deadline import Deadline, Expired
from instaware.engines.table import ENGINES
from instaware.features.lp import lp_features, lp_seconds
from instaware.features.table import GROUPS
from instaware.portfolio.options import Options
from instaware.portfolio.workspace import Workspace
from instaware.records import Features


def extract_features(
    source: Source, *, seed: int = 0, time: float | None = None, relaxed: bool = False
) -> Features:
    """Returns them by name. A group that ran out of time is left out."""
    options, deadline = Options(seed=seed, time=time, relaxed=relaxed), Deadline(time)
    with contextlib.suppress(Expired), contextlib.closing(Workspace(options)) as workspace:
        session = workspace.session(source, deadline)
        if session.problem.refuted:  # like a solved one, it leaves nothing to describe
            session = workspace.session([], deadline)
        with contextlib.closing(session):
            session.measure(*GROUPS)
            for engine in ENGINES:
                session.probe(engine, to_the_end=True)
        formula = session.problem.reduction.formula
        seconds = min(lp_seconds(formula), deadline.left())
        return session.features | (lp_features(formula, seconds) if seconds else {})
    return {}
