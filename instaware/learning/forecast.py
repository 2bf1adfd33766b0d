"""What the model expects of one instance, in seconds of this machine."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from instaware.learning.layout import PROBIT_SD, Layout
from instaware.model.gaussian import Array, Belief, fit_sites, log_expected, normal_cdf
from instaware.records import Run, Setting, Status

Z90 = 1.645  # standard deviations that hold 90% of a normal distribution
NEVER = 100  # decades that are added to the cost of a setting that is unlikely to answer at all


@dataclass(frozen=True)
class Forecast:
    layout: Layout
    belief: Belief  # about the response
    noise: Array  # (2, engines): the variance of one run, if it is unsatisfiable and if it is not
    failure: Belief | None = None  # see `Failures`
    status: Status = "UNKNOWN"  # as far as earlier runs have shown it
    experienced: bool = True  # whether the model has seen any run at all
    factor: float = 1.0  # of the machine that `belief` is for
    # For each engine: the terms of the default that it is held to, and by how many deviations.
    anchors: tuple[Array, Array] | None = None

    def on_machine(self, factor: float) -> Forecast:
        mean = self.belief.mean + math.log10(factor / self.factor) * self.layout.levels
        return replace(self, belief=Belief(mean, self.belief.covariance), factor=factor)

    @cached_property
    def satisfiable(self) -> float:
        """The probability that the instance has a solution."""
        if self.status in ("SAT", "UNSAT"):
            return float(self.status == "SAT")
        spread = math.sqrt(self.belief.covariance[-1, -1] + PROBIT_SD**2)
        return float(normal_cdf(self.belief.mean[-1:] / spread)[0])

    @cached_property
    def run_variance(self) -> Array:
        """For each engine, the variance of log10 cost that is luck."""
        mixed = np.array([1 - self.satisfiable, self.satisfiable]) @ self.noise
        return np.where(self.layout.refutes, mixed, self.noise[1])

    def log10_seconds(self, settings: list[Setting]) -> tuple[Array, Array]:
        """Returns the mean and the standard deviation for one run under each setting."""
        mean, variance = self.belief.along(self.layout.terms(settings))
        return mean, np.sqrt(variance + self.run_variance[self.layout.engines(settings)])

    def works(self, terms: Array) -> Array:
        """Returns the probability that a run does not fail, for each row of terms."""
        if self.failure is None:
            return np.ones(len(terms))
        mean, variance = self.failure.along(terms)
        return normal_cdf(-mean / np.sqrt(1 + variance))

    def can_answer(self, terms: Array, engines: NDArray[np.int64]) -> Array:
        """Returns the probability that a run would answer in the end."""
        return self.works(terms) * np.where(self.layout.refutes[engines], 1, self.satisfiable)

    def risk(self, terms: Array, engines: NDArray[np.int64]) -> Array:
        """Returns log10 of each setting's expected cost, plus a penalty for an uncertain gain over
        the default, since the best of many guesses is mostly a lucky one."""
        mean, variance = self.belief.along(terms)
        expected = mean if self.layout.quality else log_expected(mean, variance)
        expected = expected - np.log10(self.works(terms) + 1e-9)
        if self.anchors:
            default, caution = (part[engines] for part in self.anchors)
            expected += caution * np.sqrt(self.belief.along(terms - default)[1])
        return expected + NEVER * (self.can_answer(terms, engines) <= 0.5)

    def given(self, runs: list[Run], status: Status) -> Forecast:
        """Returns it after these runs on the instance, which has been shown to have `status`."""
        sound = [run for run in runs if not self.layout.is_failure(run)]
        seen = self.layout.observations(sound, self.run_variance)
        belief = self.belief.given(fit_sites(self.belief, seen).evidence())
        return replace(self, belief=belief, status=self.status if status == "UNKNOWN" else status)

    def annotate(self, runs: list[Run]) -> None:
        """Notes on each run what was expected of it."""
        expected = self.log10_seconds([run.setting for run in runs])
        for run, mean, deviation in zip(runs, *expected, strict=True):
            run.predicted, run.predicted_sd = round(float(mean), 3), round(float(deviation), 3)
