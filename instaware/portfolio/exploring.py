"""After an answer: trying a promising setting on the same instance, for the sake of the next ones.

Two settings on one instance show their difference far better than two instances could, and the
winner's cost caps the try. Cheap instances tell as much as dear ones, so they are the ones used.
"""

from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING

from instaware import constants as c
from instaware.learning.predictor import Predictor
from instaware.portfolio.session import Session
from instaware.portfolio.solving import forecast_for
from instaware.records import Run, Setting

if TYPE_CHECKING:
    from instaware.learning.forecast import Forecast

MOST_TRIES = 4  # on one instance
WORTH_SAVING = 0.05  # seconds that the family takes; below that, features cost as much as search


class Exploration:
    """Make it before the session's runs are learnt, and `run` it after."""

    def __init__(self, session: Session, predictor: Predictor) -> None:
        self._session, self._predictor, self._tries = session, predictor, 0
        self._random = Random(f"{session.next_seed()} {session.problem.key}")
        if not (session.winner and predictor.loaded and session.options.has_choice()):
            return
        engine = session.engines[session.winner.setting.engine]
        options = session.options
        if session.unlearnt or options.limits or options.memory or session.problem.proof:
            return
        # A target is not run again, since that could overwrite what it has written.
        if not (engine.resumes and engine.space.parameters):
            return
        count, usual = predictor.family(session.problem.key, session.features)
        self._cap = c.RERUN * session.winner.cost if engine.refutes else usual
        if count > 0 and usual >= max(WORTH_SAVING, self._cap / 2):
            # A family that has come often will come again, but leaves less and less to learn.
            share = c.EXPLORING[0] / (1 + (count / c.EXPLORING[1]) ** 2)
            tries = share * usual / max(self._cap, WORTH_SAVING) + self._random.random()
            self._tries = min(int(tries), MOST_TRIES)
        if self._tries:
            self._forecast = forecast_for(session, predictor)

    def run(self) -> list[Run]:
        session, made = self._session, list[Run]()
        for _ in range(self._tries):
            runs = [run for run in session.own_runs() if run.cost]
            setting = self._challenger(self._forecast.given(runs, session.status))
            if setting and session.deadline.left() > self._cap:
                made.append(session.run(setting, self._cap))
        return made

    def _challenger(self, forecast: "Forecast") -> Setting | None:
        """Thompson's rule: the best setting under one draw from the belief, if it gains enough."""
        from instaware.portfolio.candidates import candidates_for

        session, belief = self._session, forecast.belief
        assert session.winner
        mean = belief.draw(self._random, c.TRIAL[0])
        drawn = replace(forecast, belief=replace(belief, mean=mean), anchors=None)
        candidates = candidates_for(session, drawn, self._predictor.posterior().candidates)
        risk = drawn.risk(candidates.terms, candidates.engines)
        winner = candidates.rows[session.winner.setting]
        refutes = forecast.layout.refutes[candidates.engines]
        plain = ~candidates.of(name for name, e in session.engines.items() if e.analysis)
        row = (risk + 1e9 * ~(plain & (refutes == refutes[winner]))).argmin()
        return candidates.settings[row] if risk[row] < risk[winner] - c.WORTH_A_TRY else None
