"""After an answer: trying a promising setting on the same instance, for the sake of the next ones.

Two settings on one instance show their difference far better than two instances could, and the
winner's cost caps the try. A family's middling instances are used: the hardest cost too much, and
on the easiest, loading takes most of the time.
"""

from random import Random

from instaware import constants as c
from instaware.learning.predictor import Predictor
from instaware.portfolio.planning import forecast_for
from instaware.portfolio.session import Session
from instaware.records import Run, Setting
lazy from instaware.learning.forecast import Forecast

CHANGES = 2  # to the winner's parameters
MOST_TRIES = 4  # on one instance
WORTH_SAVING = 0.1  # seconds; below that, features cost as much as search
MIDDLING = 5, 2  # times under and over the family's mean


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
        if c.RERUN * sum(run.cost for run in session.runs) < WORTH_SAVING:
            return  # before the family is looked up, which would take as long as the search
        count, usual = predictor.family(session.problem.key, session.features)
        self._cap = c.RERUN * session.winner.cost if engine.refutes else usual
        if count > 0 and max(WORTH_SAVING, usual / MIDDLING[0]) <= self._cap <= usual * MIDDLING[1]:
            # A family that has come often will come again, but leaves less and less to learn.
            share = c.EXPLORING_SHARE / (1 + (count / c.EXPLORING_HALVED) ** 2)
            self._tries = min(int(share * usual / self._cap + self._random.random()), MOST_TRIES)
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

    def _challenger(self, forecast: Forecast) -> Setting | None:
        """Thompson's rule: the best setting under one draw from the belief, if it gains enough. It
        is a shipped setting or differs from the winner in little, so that its outcome has a cause."""
        session, layout, random = self._session, forecast.layout, self._random
        assert session.winner
        winner, drawn = session.winner.setting, forecast.belief.draw(random)
        space, fixed = layout.spaces[winner.engine], session.allowed[winner.engine]

        def best(settings: list[Setting]) -> Setting:
            return settings[(layout.terms(settings) @ drawn).argmin()]

        found = winner
        for _ in range(CHANGES):
            near = space.neighbours(found.params, random, fixed)
            found = best([found, *(Setting(winner.engine, params) for params in near)])
        if session.engines[winner.engine].refutes and random.random() < 0.5:
            shipped = self._predictor.posterior().candidates
            found = best([found, *filter(session.allows, [session.baseline(), *shipped])])
        ours, theirs = layout.terms([found, winner]) @ drawn
        return found if ours < theirs - c.WORTH_A_TRY else None
