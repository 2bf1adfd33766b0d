"""The runs and features that come before the model is loaded."""

from instaware import constants as c
from instaware.features.table import GROUPS
from instaware.learning.predictor import Predictor
from instaware.portfolio.session import Session
from instaware.records import Setting


def complete_features(session: Session) -> None:
    """Adds the cheap features that an early answer left out, for the store."""
    # Those of a huge formula would take as long as its answer did.
    if session.problem.is_formula and session.options.scenario.built_in and not is_huge(session):
        session.measure(*GROUPS)
        if session.winner and any(run.probe for run in session.runs):
            session.probe("saps", to_the_end=True)
            session.drop_all()


def is_huge(session: Session) -> bool:
    return session.problem.size >= c.HUGE


def run_opening(session: Session, predictor: Predictor) -> None:
    """Buys features in the order of their price, for as long as nothing has answered. Loading the
    model takes longer than most small formulas need, and features longer than many huge ones."""
    size, allowed = session.problem.size, session.allowed
    if is_huge(session) and "kissat" in allowed:
        session.advance(session.default("kissat"), c.HUGE_OPENING * size)
    if session.over or session.propagate():
        return
    session.measure("basic")
    # In a stream of near duplicates, probing again would cost as much as the search.
    warm = not predictor.history.brief
    if not (is_huge(session) or (warm and predictor.recognises(session.features))):
        if _probes_local_search(session):
            session.probe("saps")
        slices = [(run.setting, c.OPENING[0]) for run in session.runs]
        slices += [(session.default("probsat"), c.OPENING[1])]
        for setting, seconds in slices if size < c.LARGE and not warm else ():
            if session.allows(setting) and setting.engine in session.usable() and not session.over:
                session.advance(setting, seconds)
        if "cadical" in allowed:
            session.probe("cadical")
            if not (warm or session.over):  # it will probably lead, and may be about to finish
                session.advance(session.default("cadical"), c.CDCL_OPENING)
    if not session.over:
        session.measure(*GROUPS)


def _probes_local_search(session: Session) -> bool:
    """Returns whether to run SAPS's probes: under a limit on steps, only if they may answer."""
    probes = (Setting("saps", probe.params) for probe in session.engines["saps"].probes.values())
    wanted = any(session.engines[name].counts_work for name in session.allowed)
    return wanted and (session.options.max_steps is None or all(map(session.allows, probes)))
