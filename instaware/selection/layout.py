"""Where each engine's terms stand in a response, and runs as rows of the regression."""

import math
from collections.abc import Collection, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from instaware.model.gaussian import Array, Belief, Observations, normal_cdf
from instaware.records import Run, Setting
from instaware.space import Space

LOWEST_COST = 1e-6  # what a run that needed no search counts as
COORDINATE_BOUND = 1.5  # a user may fix a parameter far outside the searched range


class Layout:
    """A block of terms for each engine, then one more: a probit for "a solution exists".

    An engine that is not `complete` can only find solutions, so its terms describe it given that
    there is one. `reserves` are complete engines that should run only where clearly the better.
    """

    def __init__(
        self, spaces: Mapping[str, Space], complete: Collection[str], reserves: Collection[str] = ()
    ) -> None:
        self.spaces, self.complete, self.reserves = spaces, complete, reserves
        self.groups = {name: number for number, name in enumerate(spaces)}
        terms = [term for space in spaces.values() for term in space.terms]
        self.degrees = np.array([*map(len, terms), 0])
        sizes = np.cumsum([0, *(len(space.terms) for space in spaces.values())])
        self._first = dict(zip(spaces, sizes.tolist(), strict=False))
        # Each term's coordinates, padded to one length with the 1 that `terms` appends.
        self._factors = {
            name: np.array(
                [(*term, *[-1] * (self.degrees.max() + 1 - len(term))) for term in space.terms]
            )
            for name, space in spaces.items()
        }
        # With no data: a tenth of a second, and the best setting inside the range, not at its edge.
        squares = [len(term) == 2 and term[0] == term[1] for term in terms]
        self.guess = np.array(
            [*(0.4 * s - (not t) for s, t in zip(squares, terms, strict=True)), 0.0]
        )

    def terms(self, settings: Iterable[Setting]) -> Array:
        settings = list(settings)
        rows = np.zeros((len(settings), len(self.degrees)))
        for name, space in self.spaces.items():
            if which := [at for at, setting in enumerate(settings) if setting.engine == name]:
                coordinates = np.array([[*space.encode(settings[at].params), 1.0] for at in which])
                coordinates = coordinates.clip(-COORDINATE_BOUND, COORDINATE_BOUND)
                block = slice(self._first[name], self._first[name] + len(space.terms))
                rows[which, block] = coordinates[:, self._factors[name]].prod(2)
        return rows

    def noise_groups(self, settings: Iterable[Setting]) -> NDArray[np.int64]:
        return np.array([self.groups[setting.engine] for setting in settings], int)

    def observe(
        self, runs: list[Run], noise: Array, solvable: bool | None = None
    ) -> tuple[Observations, NDArray[np.int64]]:
        """The rows for `runs` and for what is known of solvability, and their noise groups."""
        settings = [run.setting for run in runs]
        terms, groups = self.terms(settings), self.noise_groups(settings)
        value = [math.log10(max(run.cost, LOWEST_COST)) for run in runs]
        exact = [run.finished for run in runs]
        if solvable is not None:  # as a bound: the last term is above zero, or below
            terms = np.vstack([terms, np.eye(len(self.degrees))[-1] * (1 if solvable else -1)])
            groups, value, exact = np.append(groups, len(self.groups)), [*value, 0], [*exact, False]
        return Observations(terms, np.array(value), np.array(exact, bool), noise[groups]), groups

    def chance_solvable(self, belief: Belief, noise: Array) -> float:
        return float(
            normal_cdf(belief.mean[-1:] / np.sqrt(belief.covariance[-1, -1] + noise[-1]))[0]
        )
