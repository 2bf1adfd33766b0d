"""What the model expects of one instance, in the terms that people and the schedule need."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from instaware.model.gaussian import Array, Belief
from instaware.records import Run, Setting
from instaware.selection.layout import Layout
from instaware.selection.menu import Menu
from instaware.selection.planner import DOUBT, Planner
from instaware.selection.restarts import Restarts
from instaware.selection.survival import EXPONENTIAL_SD, log_expected

STEADY_FROM = 4000  # variables
Z90 = 1.645  # standard deviations that hold 90% of a normal distribution


@dataclass
class Forecast:
    menu: Menu
    belief: Belief
    noise: Array
    pace: float
    variables: float
    refuted_before: bool = False
    restarts: Restarts | None = None  # plans instead, where runs cannot be suspended

    def __post_init__(self) -> None:
        self._planner = Planner(self.menu, self.belief, self.noise, self._local_sd())
        if self.refuted_before:
            self._planner.solvable = DOUBT
        self.solvable = self._planner.solvable

    def _local_sd(self) -> float:
        """Local search is exponential, except on large formulas, where it makes steady progress."""
        return EXPONENTIAL_SD * min(max((STEADY_FROM / max(self.variables, 1)) ** 0.6, 0.5), 1)

    def planner(self, engines: Collection[str]) -> Planner | Restarts:
        self._planner.engines = engines
        return self.restarts or self._planner

    def revised(self, belief: Belief) -> "Forecast":
        """The planner keeps what the engines have shown of themselves so far."""
        self.belief = self._planner.belief = belief
        return self

    def log10_seconds(self, setting: Setting) -> tuple[float, float]:
        mean, deviation = log10_cost([setting], self.belief, self.menu.layout, self.noise)
        return float(mean[0]) + math.log10(self.pace), float(deviation[0])

    def is_complete(self, setting: Setting) -> bool:
        return setting.engine in self.menu.layout.complete

    def best(self) -> Setting:
        """The lowest expected cost; of a complete engine, if there is probably no model."""
        mean, variance = self.belief.along(self.menu.terms)
        risk = np.where(self.menu.complete, 0, 0 if self.solvable > 0.5 else 100)
        return self.menu.settings[(log_expected(mean, variance) + risk).argmin()]

    def annotate(self, runs: list[Run]) -> None:
        annotate(runs, self.belief, self.menu.layout, self.noise)

    def headline(self) -> str:
        best = self.best()
        mean, deviation = self.log10_seconds(best)
        low, typical, high = (10 ** (mean + z * deviation) for z in (-Z90, 0, Z90))
        if self.restarts and not self.restarts.experience:
            return "this target has no runs yet, so it gets its defaults"
        trial = "; while it learns, it may try another first" * bool(
            self.restarts and self.restarts.random
        )
        return f"predicted {typical:.2g} s (90%: {low:.2g} to {high:.2g}) with {best}{trial}"


def log10_cost(
    settings: list[Setting], belief: Belief, layout: Layout, noise: Array
) -> tuple[Array, Array]:
    """Mean and standard deviation for one run under each setting."""
    mean, variance = belief.along(layout.terms(settings))
    return mean, np.sqrt(variance + noise[layout.noise_groups(settings)])


def annotate(runs: list[Run], belief: Belief, layout: Layout, noise: Array) -> None:
    """Notes on each run what was expected of it."""
    expected = log10_cost([run.setting for run in runs], belief, layout, noise)
    for run, mean, deviation in zip(runs, *expected, strict=True):
        run.predicted, run.predicted_sd = round(float(mean), 3), round(float(deviation), 3)
