"""Which setting gets the next slice: the one with the best chance of an answer per second."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from instaware.model.gaussian import Array, Belief, fit_sites
from instaware.records import Run, Setting
from instaware.selection.menu import Menu
from instaware.selection.survival import EXPONENTIAL_SD, survival

COMPLETE_SHARE = 0.08  # of the time, whatever the model believes
SHORTLIST = 12  # of each engine, beside the runs under way
HORIZONS = np.array([[1.0], [4.0], [16.0]])  # in slices: some runs pay off only after a while
PATIENCE = 2.0  # answers that an engine may promise in vain before its chances count half
DOUBT = 0.02  # never be surer than this of whether a solution exists
LINGERING = 0.25  # of the chance of a solution, which no amount of failed search takes away
RESERVE_TRUST = 0.5  # two like engines that take turns both finish late


@dataclass(frozen=True)
class Step:
    setting: Setting
    chance: float  # of an answer in this slice, if none came before
    cost: float


class Planner:
    """Every slice that it hands out is taken to have failed by the time it is asked again, which
    makes a sure model stay with one setting and an unsure one move among complementary ones."""

    def __init__(
        self, menu: Menu, belief: Belief, noise: Array, local_sd: float = EXPONENTIAL_SD
    ) -> None:
        self.menu, self.belief, self.noise = menu, belief, noise.copy()
        # The fitted noise of local search is lowered by trivial formulas, which need no plan.
        self.noise[menu.groups[~menu.complete]] = local_sd**2
        self.engines: Collection[str] = menu.layout.groups  # those that can still be run
        chance = menu.layout.chance_solvable(belief, noise)
        self._promised = np.zeros(len(menu.layout.groups))
        self.solvable = min(max(chance, DOUBT), 1 - DOUBT)
        self._floor = max(DOUBT, LINGERING * self.solvable)

    def next(
        self, failed: list[Run], resumable: list[Run], busy: list[Setting], cost: float, left: float
    ) -> Step | None:
        """`failed` is every run so far; `resumable` are those of them that can go on."""
        menu = self.menu
        sites = fit_sites(self.belief, menu.layout.observe(failed, self.noise)[0], sweeps=4)
        posterior = self.belief.given(sites.evidence())
        mean, variance = posterior.along(menu.terms)
        spent = np.zeros(len(mean))
        # A resumed run's own failure enters through `spent`, so take it out of the belief.
        going_on = set(map(id, resumable))
        for run, *cavity in zip(failed, *sites.cavities(posterior), strict=True):
            if id(run) in going_on and (row := menu.rows.get(run.setting)) is not None:
                mean[row], variance[row], spent[row] = *cavity, run.cost

        allowed = np.isin(menu.groups, [menu.layout.groups[name] for name in self.engines])
        allowed[[menu.rows[setting] for setting in busy if setting in menu.rows]] = False
        complete = sum(run.cost for run in failed if run.setting.engine in menu.layout.complete)
        owed = COMPLETE_SHARE * (sum(run.cost for run in failed) + cost) - complete
        if owed > cost * COMPLETE_SHARE and (allowed & menu.complete).any():
            allowed &= menu.complete
        if not allowed.any():
            return None
        rows = self._shortlist(mean - variance**0.5, allowed, spent > 0)
        belief = mean[rows], variance[rows], self.noise[menu.groups[rows]]
        horizons = np.minimum(HORIZONS * cost, max(left, cost))
        alive = survival(spent[rows] + np.vstack([[0], horizons]), *belief)
        found = 1 - alive[1:] / np.maximum(alive[0], 1e-300)
        chance = found * np.where(menu.complete[rows], 1, self.solvable)
        # Runtimes have heavier tails than the model's: discount an engine that keeps disappointing.
        trust = 1 / (1 + self._promised[menu.groups[rows]] / PATIENCE)
        reserve = menu.reserve[rows]
        if (menu.complete[rows] & ~reserve).any():
            trust[reserve] *= RESERVE_TRUST
        best = (trust * chance / (horizons * (1 - chance / 2))).max(0).argmax()
        self._promised[menu.groups[rows[best]]] += chance[0, best]
        if not menu.complete[rows[best]]:
            floor = min(self._floor, self.solvable)
            self.solvable = max(floor, 1 - (1 - self.solvable) / (1 - chance[0, best]))
        return Step(menu.settings[rows[best]], float(trust[best] * chance[0, best]), cost)

    def _shortlist(self, optimistic: Array, allowed: np.ndarray, running: np.ndarray) -> np.ndarray:
        chosen = allowed & running
        for group in range(len(self.menu.layout.groups)):
            rows = np.flatnonzero(allowed & (self.menu.groups == group))
            chosen[rows[np.argsort(optimistic[rows])[:SHORTLIST]]] = True
        return np.flatnonzero(chosen)
