"""The one rule that picks the next run: the best chance of an answer for each second spent."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from random import Random

import numpy as np
from numpy.typing import NDArray

from instaware import constants as c
from instaware.engines.interface import Analysis
from instaware.learning.forecast import Forecast
from instaware.learning.particles import Particles
from instaware.model.gaussian import Array, Belief, log_expected
from instaware.portfolio.candidates import Candidates
from instaware.records import Params, Run, Setting

Rows = NDArray[np.int64]
HORIZONS = np.array(c.HORIZONS, float)[:, None]
LONGEST_PLAN = 1e7  # seconds


@dataclass(frozen=True)
class Step:
    setting: Setting
    seconds: float
    chance: float  # of an answer in this step, if none came before


@dataclass
class Share:
    """One setting's part in a plan: the time it may get, and the chance that it answers."""

    engine: str
    params: Params
    seconds: float = 0.0
    chance: float = 0.0


@dataclass
class State:
    """What has been tried on an instance. No run here has answered."""

    engines: Collection[str]  # that can still be run
    runs: list[Run] = field(default_factory=list)
    suspended: dict[Setting, float] = field(default_factory=dict)  # with the cost of each so far
    barred: list[Setting] = field(default_factory=list)  # busy, or seen to fail

    def seconds_of(self, engines: Collection[str]) -> float:
        return sum(run.cost for run in self.runs if run.setting.engine in engines)


@dataclass
class Scheduler:
    """`resumes` says of each engine whether its runs can be suspended, and `defaults` gives its
    default setting. With `random`, the first run of one that cannot is a trial, to learn from."""

    forecast: Forecast
    candidates: Candidates
    resumes: Mapping[str, bool]
    defaults: Mapping[str, Setting]
    literals: int = 0
    jobs: int = 1
    random: Random | None = None
    analyses: Mapping[str, Analysis] = field(default_factory=dict)  # of the engines that need one

    def __post_init__(self) -> None:
        self.shortest = c.SHORTEST_SLICE[0] + c.SHORTEST_SLICE[1] * self.literals
        self._particles = Particles(self.forecast, c.PARTICLES[0])
        self._resumable = self.candidates.of(name for name, yes in self.resumes.items() if yes)
        self._refutes = self.forecast.layout.refutes[self.candidates.engines]
        self._works = self.forecast.works(self.candidates.terms)
        self._decisive = [name for name, found in self.analyses.items() if found.decisive]
        self._timed = self.candidates.of(n for n, found in self.analyses.items() if found.timed)
        risk = self.forecast.risk(self.candidates.terms, self.candidates.engines)
        may_lead = self._refutes & self._resumable & ~self.candidates.of(self.analyses)
        self._leaders = np.flatnonzero(may_lead)[np.argsort(risk[may_lead])]

    def next(self, state: State, left: float) -> Step | None:
        """`left` is the seconds until the time limit."""
        spent = sum(run.cost for run in state.runs)
        seconds = max(self.shortest, c.GROWTH * spent / self.jobs)
        if not (allowed := self._allowed(state)).any():
            return None
        weights = self._weights(state.runs)
        mean, variance = self._moments(weights).along(self.candidates.terms)
        done = np.zeros(len(mean))
        for setting, cost in state.suspended.items():
            if (row := self.candidates.rows.get(setting)) is not None:
                done[row] = cost
        # The CDCL run that leads is chosen for the long haul, and not for its next moments.
        lead = self._leaders[allowed[self._leaders]][:1]
        rows = np.union1d(self._shortlist(mean, variance, allowed, done), lead)

        # A run that cannot be suspended is lost when it is stopped, so it is given long.
        noise = self.forecast.run_variance[self.candidates.engines[rows]]
        patient = 10 ** np.minimum(
            mean[rows] + c.STOP_AFTER_SD * np.sqrt(variance[rows] + noise), 30
        )
        one_shot = ~self._resumable[rows]
        steps = np.where(one_shot, np.maximum(patient, max(2 * spent, seconds)), seconds)
        horizons = np.minimum(
            HORIZONS * np.where(one_shot, steps / HORIZONS[-1], steps), max(left, seconds)
        )
        chance, time = self._outlook(rows, done[rows], horizons, weights)
        index = np.where(one_shot, (chance / time)[-1], (chance / time).max(0))
        # On an unfamiliar formula the model expects too much of a fresh start, and of local search.
        if (refutes := self._refutes[rows] & ~one_shot).any():
            local = spent - state.seconds_of(self.forecast.layout.complete)
            index[~refutes] *= np.interp(local, *c.LOCAL_TRUST)
            trusted = self._timed | (self.candidates.of(self._decisive) & (done < c.DECISIVE_TRUST))
            index[refutes & ~np.isin(rows, lead) & ~trusted[rows]] *= c.SWITCH_TRUST
        best = int(index.argmax())
        setting = self.candidates.settings[rows[best]]
        if not one_shot[best]:
            return Step(setting, seconds, float(chance[0, best]))
        if self.random and self.forecast.experienced and not (state.runs or state.barred):
            expected = log_expected(mean[rows[best]], variance[rows[best]])
            if trial := self._trial(setting, allowed, c.TRIAL_CAP * 10 ** min(expected, 30)):
                return trial
        last = steps[best] > left / 2 or not self.forecast.experienced
        return Step(setting, left if last else float(steps[best]), float(chance[-1, best]))

    def plan(self, state: State, limit: float, unlikely: float = 1e-3) -> Iterator[Step]:
        """Yields the steps that would follow within `limit` seconds, if each of them failed, until
        that is `unlikely`."""
        spent, unanswered = 0.0, 1.0
        going_on = {run.setting: run for run in state.runs if run.setting in state.suspended}
        while spent < min(limit, LONGEST_PLAN) and unanswered >= unlikely:
            if not (step := self.next(state, limit - spent)):
                return
            yield (step := Step(step.setting, min(step.seconds, limit - spent), step.chance))
            if not (run := going_on.get(step.setting)):
                state.runs.append(run := Run(step.setting, 0))
            run.cost += step.seconds
            if self.resumes[step.setting.engine]:
                going_on[step.setting], state.suspended[step.setting] = run, run.cost
            spent, unanswered = spent + step.seconds, unanswered * (1 - step.chance)

    def shares(self, limit: float) -> list[Share]:
        """Returns the time that each setting would get if no run answered."""
        shares, unanswered = dict[Setting, Share](), 1.0
        for step in self.plan(State(list(self.resumes)), limit):
            share = shares.setdefault(step.setting, Share(step.setting.engine, step.setting.params))
            share.seconds += step.seconds
            share.chance += unanswered * step.chance
            unanswered *= 1 - step.chance
        return list(shares.values())

    def _allowed(self, state: State) -> NDArray[np.bool_]:
        """Returns the rows that may run next. The guarantees are kept here, whatever the model says."""
        rows = self.candidates.rows
        allowed = self.candidates.of(state.engines)
        allowed[[rows[setting] for setting in state.barred if setting in rows]] = False
        complete, spent = self.forecast.layout.complete, sum(run.cost for run in state.runs)
        for engines, share in ((complete, c.COMPLETE_SHARE), (self._decisive, c.DECISIVE_SHARE)):
            owed = allowed & self.candidates.of(engines)
            if state.seconds_of(engines) < share * spent and owed.any():
                allowed = owed
        due = len(state.runs) % c.DEFAULT_EVERY == c.DEFAULT_EVERY - 1
        if len(self.resumes) == 1 and (due or not self.forecast.experienced):
            ((name, resumes),) = self.resumes.items()
            if not resumes and allowed[row := rows[self.defaults[name]]]:
                return np.arange(len(allowed)) == row
        return allowed

    def _weights(self, runs: list[Run]) -> Array:
        """The longer it takes, the fewer particles still explain that, so more are drawn."""
        weights = self._particles.weights(runs)
        while 1 / (weights @ weights) < c.EFFECTIVE_PARTICLES and len(weights) < c.PARTICLES[1]:
            self._particles = Particles(self.forecast, min(4 * len(weights), c.PARTICLES[1]))
            weights = self._particles.weights(runs)
        return weights

    def _moments(self, weights: Array) -> Belief:
        mean = weights @ self._particles.responses
        centred = self._particles.responses - mean
        return Belief(mean, centred.T * weights @ centred)

    def _shortlist(
        self, mean: Array, variance: Array, allowed: NDArray[np.bool_], done: Array
    ) -> Rows:
        """Returns the runs under way, and each engine's best by hope and by expectation."""
        chosen, failing = allowed & (done > 0), -np.log10(self._works + 1e-9)
        for engine in set(self.candidates.engines[allowed].tolist()):
            rows = np.flatnonzero(allowed & (self.candidates.engines == engine))
            for score in (mean - np.sqrt(variance), mean + np.sqrt(variance)):
                chosen[rows[np.argsort((score + failing)[rows])[: c.SHORTLIST // 2]]] = True
        return np.flatnonzero(chosen)

    def _outlook(
        self, rows: Rows, done: Array, horizons: Array, weights: Array
    ) -> tuple[Array, Array]:
        """Returns the chance of an answer within each horizon, and the seconds that would be spent
        on average, both of shape (horizons, rows)."""
        ends = np.vstack([np.zeros(len(rows)), horizons])
        terms, engines = self.candidates.terms[rows], self.candidates.engines[rows]
        log = self._particles.log_survival(terms, engines, done + ends)
        alive = np.exp(log - log[0]) @ weights
        time = np.cumsum(np.diff(ends, axis=0) * (alive[1:] + alive[:-1]) / 2, axis=0)
        set_up = (done == 0) * (c.SET_UP[0] + c.SET_UP[1] * self.literals)
        return (1 - alive[1:]) * self._works[rows], time + set_up

    def _trial(self, best: Setting, allowed: NDArray[np.bool_], seconds: float) -> Step | None:
        """Thompson's rule, with less spread than the belief has."""
        assert self.random
        drawn = self.candidates.terms @ self.forecast.belief.draw(self.random, c.TRIAL_SPREAD)
        row = np.where(allowed & (self._works > 0.5), drawn, np.inf).argmin()
        setting = self.candidates.settings[row]
        return Step(setting, seconds, 0.0) if allowed[row] and setting != best else None
