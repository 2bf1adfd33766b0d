"""Where each engine's terms stand in a response, and runs as rows of the regression."""

import copy
import math
from collections.abc import Collection, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from instaware.constants import DIFFERENCE, EXPONENTIAL_SD, STEADY_FROM
from instaware.engines.interface import Engine
from instaware.learning.quality import QualityScale
from instaware.model.gaussian import Array, Observations
from instaware.records import FOUND, Features, Run, Setting
from instaware.space import Space

LOWEST_COST = 1e-6  # what a run that needed no search counts as
COORDINATE_BOUND = 1.5  # a user may fix a parameter far outside the searched range
PROBIT_SD = EXPONENTIAL_SD  # the unit of the last term
# An engine's noise depends on the instance. Local search is steadier on large formulas, a complete
# engine on unsatisfiable ones, and both on those that a probe solves.
USUAL, STEADY, TRIVIAL = REGIMES = range(3)


class Layout:
    """A block of terms for each engine, then one more: a probit for "it is satisfiable".

    An engine that is not `complete` can only find solutions, so its terms describe it given that
    there is one. An engine that is `like` another takes that one's level, and its own constant term
    is only the difference. That of a `timed` one is the error of the time that it gives itself.
    Failed runs are learnt from for the engines that `may_crash`. With a `quality` scale, the
    response is a run's quality on that, and not its log10 cost.
    """

    quality: QualityScale | None = None

    def __init__(
        self,
        spaces: Mapping[str, Space],
        complete: Collection[str],
        may_crash: Collection[str] = (),
        like: Mapping[str, str] = {},
        timed: Collection[str] = (),
        difference: float = DIFFERENCE[0],
    ) -> None:
        self.difference = difference
        self.spaces, self.complete, self.may_crash = spaces, complete, may_crash
        self.numbers = {name: number for number, name in enumerate(spaces)}
        self.refutes = np.array([name in complete for name in spaces])
        terms = [term for space in spaces.values() for term in space.terms]
        sizes = [len(space.terms) for space in spaces.values()]
        self.owners = np.repeat(range(len(spaces) + 1), [*sizes, 1])  # each term's engine
        self.like = {name: other for name, other in like.items() if other in spaces}
        self._level = {
            name: sum(sizes[:at]) + s.terms.index(()) for at, (name, s) in enumerate(spaces.items())
        }
        self.degrees = np.array([*map(len, terms), 0])
        self.degrees[[self._level[name] for name in self.like]] = 2
        self.levels = (self.degrees == 0) & (self.owners < len(spaces))
        self.timed = timed
        self.degrees[[self._level[name] for name in timed]] = 3
        # One run informs one block of terms.
        self.blocks = np.array([*(self.numbers[self.like.get(n, n)] for n in spaces), len(spaces)])[
            self.owners
        ]
        # What each term means, so that a model of other engines can be carried over.
        self.labels = [
            f"{name} {[p.name for p in space.parameters]} {term}"
            for name, space in spaces.items()
            for term in space.terms
        ] + ["satisfiable"]
        # Each term's coordinates, padded to one length with the 1 that `terms` appends.
        self._factors = {
            name: np.array(
                [(*term, *[-1] * (self.degrees.max() + 1 - len(term))) for term in space.terms]
            )
            for name, space in spaces.items()
        }
        # With no data: a tenth of a second, and the best setting inside the range, not at its edge.
        squares = np.array([*(len(term) == 2 and term[0] == term[1] for term in terms), False])
        slopes = np.array([*(s.slope * bool(t) for s in spaces.values() for t in s.terms), 0])
        self.guess = 0.4 * squares + slopes - self.levels * (self.degrees == 0)

    @classmethod
    def of(cls, engines: Mapping[str, Engine]) -> Layout:
        return cls(
            {name: engine.space for name, engine in engines.items()},
            {name for name, engine in engines.items() if engine.refutes},
            {name for name, engine in engines.items() if engine.may_crash},
            {name: engine.like for name, engine in engines.items() if engine.like},
            [name for name, e in engines.items() if e.analysis and e.analysis.timed],
        )

    def on_scale(self, quality: QualityScale) -> Layout:
        scaled = copy.copy(self)
        scaled.quality, scaled.guess = quality, self.guess * ~self.levels
        return scaled

    def values(self, runs: list[Run]) -> Array:
        if self.quality:
            return self.quality.to_model(np.array([run.quality for run in runs], float))
        return np.log10([max(run.cost, LOWEST_COST) for run in runs])

    def is_failure(self, run: Run) -> bool:
        return run.failed or bool(self.quality and run.quality is None)

    def terms(self, settings: Iterable[Setting]) -> Array:
        """Returns a row of shape (terms,) for each setting."""
        settings = list(settings)
        rows = np.zeros((len(settings), len(self.degrees)))
        for name, space in self.spaces.items():
            if which := [at for at, setting in enumerate(settings) if setting.engine == name]:
                coordinates = np.array([[*space.encode(settings[at].params), 1.0] for at in which])
                coordinates = coordinates.clip(-COORDINATE_BOUND, COORDINATE_BOUND)
                block = np.ix_(which, self.owners == self.numbers[name])
                rows[block] = coordinates[:, self._factors[name]].prod(2)
                if name in self.like:
                    rows[which, self._level[name]] = self.difference
                    rows[which, self._level[self.like[name]]] = 1
        return rows

    def offset(self, features: Features) -> Array:
        """Returns the part of the response that is known beforehand."""
        known = np.zeros(len(self.degrees))
        for name in self.timed:
            known[self._level[name]] = math.log10(max(features.get(FOUND + name, 1), LOWEST_COST))
        return known

    def engines(self, settings: Iterable[Setting]) -> NDArray[np.int64]:
        return np.array([self.numbers[setting.engine] for setting in settings], int)

    def regimes(self, features: Features, satisfiable: bool) -> NDArray[np.int64]:
        """Returns the regime of each engine's noise on such an instance."""
        if satisfiable and features.get("default_best") == 0:
            return np.full(len(self.spaces), TRIVIAL)
        large = features.get("variables", 0) > STEADY_FROM
        return np.where(np.where(self.refutes, not satisfiable, large), STEADY, USUAL)

    def observations(self, runs: list[Run], noise: Array) -> Observations:
        """`noise` has a variance for each engine."""
        settings = [run.setting for run in runs]
        value, exact = self.values(runs), np.array([run.finished for run in runs], bool)
        return Observations(self.terms(settings), value, exact, noise[self.engines(settings)])
