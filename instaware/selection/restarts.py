"""Which setting to run next, and for how long, where a run cannot be suspended."""

import math

import numpy as np

from instaware.model.gaussian import Array, Belief, fit_sites
from instaware.records import Run, Setting
from instaware.selection.menu import Menu
from instaware.selection.planner import Step
from instaware.selection.survival import log_expected, survival

PATIENCE = 2.3  # standard deviations past the prediction: what a stopped run did is lost
CURIOSITY = 0.5  # of the model's doubt, that a trial setting is chosen under
TRIAL = 3  # times the best setting's expected cost, that a trial may take
DEFAULT_EVERY = 3  # runs, so that a wrong model cannot keep an instance from being answered


class Restarts:
    """The menu starts with the default. With `random`, the first run is a trial of a setting that
    might be the best, which is how a stream learns; with no `experience`, it is the default."""

    def __init__(
        self,
        menu: Menu,
        belief: Belief,
        noise: Array,
        experience: bool,
        random: np.random.Generator | None,
    ) -> None:
        self.menu, self.belief, self.noise = menu, belief, noise
        self.experience, self.random = experience, random

    def next(
        self, failed: list[Run], resumable: list[Run], busy: list[Setting], cost: float, left: float
    ) -> Step | None:
        menu = self.menu
        sites = fit_sites(self.belief, menu.layout.observe(failed, self.noise)[0])
        posterior = self.belief.given(sites.evidence())
        mean, variance = posterior.along(menu.terms)
        barred = np.zeros(len(mean))
        barred[[menu.rows[setting] for setting in busy if setting in menu.rows]] = np.inf
        if barred.all():
            return None
        expected = log_expected(mean, variance) + barred
        row = best = int(expected.argmin())
        due = len(failed) % DEFAULT_EVERY == DEFAULT_EVERY - 1
        if not barred[0] and (due or not self.experience or (busy and not failed)):
            row = best = 0
        elif self.random and not (failed or busy):
            row = int((menu.terms @ posterior.draw(self.random, CURIOSITY) + barred).argmin())
        noise = self.noise[menu.groups[row]]
        cap = 10 ** (mean[row] + PATIENCE * math.sqrt(variance[row] + noise))
        cap = cap if row == best else min(cap, TRIAL * 10 ** expected[best])
        cap = max(cap, 2 * sum(run.cost for run in failed), cost)
        cap = left if cap > left / 2 or not self.experience else cap
        alive = survival(np.array([min(cap, 1e30)]), mean[row], variance[row], noise)
        return Step(menu.settings[row], float(1 - alive[0]), float(cap))
