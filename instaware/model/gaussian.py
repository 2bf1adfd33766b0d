"""Gaussian beliefs about a response, and what runs say about it."""

import math
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_erfc = np.frompyfunc(math.erfc, 1, 1)  # scipy.special takes longer to import than most solves


def normal_cdf(z: Array) -> Array:
    return 0.5 * np.asarray(_erfc(-z / math.sqrt(2)), dtype=float)


@dataclass(frozen=True)
class Evidence:
    """The likelihood exp(shift.x - x.precision.x / 2). Leading axes, if any, are a batch."""

    precision: Array
    shift: Array

    def __add__(self, other: Evidence) -> Evidence:
        return Evidence(self.precision + other.precision, self.shift + other.shift)

    def times(self, weight: Any) -> Evidence:
        """Returns the likelihood to that power, of which a batch has one for each member."""
        weight = np.asarray(weight)[..., None]
        return Evidence(weight[..., None] * self.precision, weight * self.shift)

    def through(self, spread: Array) -> Evidence:
        """Evidence about x + u as evidence about x, with u ~ N(0, spread) integrated out."""
        size = self.shift.shape[-1]
        # Runs rarely touch every engine's terms, and the solve is cubic in those that they do.
        used = np.flatnonzero(np.diagonal(self.precision, 0, -2, -1).reshape(-1, size).any(0))
        square = ..., used[:, None], used
        precision = self.precision[square]
        damping = np.eye(len(used)) + precision @ spread[square]
        both = np.linalg.solve(
            damping, np.concatenate([precision, self.shift[..., used, None]], -1)
        )
        result = Evidence(np.zeros_like(self.precision), np.zeros_like(self.shift))
        result.precision[square] = (both[..., :-1] + both[..., :-1].swapaxes(-1, -2)) / 2
        result.shift[..., used] = both[..., -1]
        return result

    def about_offset(self, origin: Array) -> Evidence:
        """Evidence about x as evidence about x - origin."""
        return Evidence(self.precision, self.shift - (self.precision @ origin[..., None])[..., 0])


@dataclass(frozen=True)
class Observations:
    """Row i says `terms[i] . response + noise` equals `value[i]` if `exact[i]`, else exceeds it."""

    terms: Array
    value: Array
    exact: NDArray[np.bool_]
    noise: Array  # variances
    weight: Array | float = 1.0  # the probability that a row applies at all


@dataclass(frozen=True)
class Belief:
    mean: Array
    covariance: Array

    def along(self, terms: Array) -> tuple[Array, Array]:
        """Mean and variance of `terms @ response`, row by row."""
        variance = ((terms @ self.covariance) * terms).sum(-1)
        return (terms @ self.mean[..., None])[..., 0], np.maximum(variance, 1e-12)

    def root(self) -> Array:
        """Returns R with R'R the covariance, so that `deviates @ R` has that covariance."""
        values, vectors = np.linalg.eigh(self.covariance)
        return (vectors * np.sqrt(values.clip(min=0))).T

    def draw(self, random: Random, scale: float = 1.0) -> Array:
        """Returns one possible response, with the spread shrunk by `scale`."""
        return self.mean + np.array([random.gauss(0, scale) for _ in self.mean]) @ self.root()

    def given(self, evidence: Evidence) -> Belief:
        gain = evidence.about_offset(self.mean).through(self.covariance)
        return Belief(
            self.mean + gain.shift @ self.covariance,
            self.covariance - self.covariance @ gain.precision @ self.covariance,
        )


@dataclass(frozen=True)
class Sites:
    """A Gaussian factor for each observation, in precision form."""

    terms: Array
    precision: Array
    shift: Array

    def evidence(self) -> Evidence:
        precision = self.terms.mT * self.precision[..., None, :] @ self.terms
        return Evidence(precision, (self.shift[..., None, :] @ self.terms)[..., 0, :])

    def cavities(self, posterior: Belief) -> tuple[Array, Array]:
        """Each row's mean and variance given all observations but its own."""
        mean, variance = posterior.along(self.terms)
        without = 1 / np.maximum(1 / variance - self.precision, 1e-6)
        return without * (mean / variance - self.shift), without


def tail_moments(z: Array) -> tuple[Array, Array]:
    """Mean, and one minus the variance, of a standard normal known to exceed z."""
    near = np.minimum(z, 30)  # beyond that the ratio underflows, and is z + 1/z
    mean = np.exp(-(near**2) / 2) / math.sqrt(2 * math.pi) / normal_cdf(-near)
    return mean + z - near, np.minimum(mean * (mean - near), 1)


def fit_sites(
    prior: Belief, seen: Observations, sweeps: int = 30, start: Sites | None = None
) -> Sites:
    """Expectation propagation: exact for finished runs, moment-matched for lower bounds, from
    those of `start` if given. `seen` and the prior's mean may be a batch."""
    used = np.flatnonzero(seen.terms.reshape(-1, seen.terms.shape[-1]).any(0))
    prior = Belief(prior.mean[..., used], prior.covariance[np.ix_(used, used)])
    precision = seen.weight * seen.exact / seen.noise
    sites = Sites(seen.terms[..., used], precision, precision * seen.value)
    bound = ~seen.exact
    if start:
        sites.precision[bound], sites.shift[bound] = start.precision[bound], start.shift[bound]
    weight = np.broadcast_to(seen.weight, bound.shape)[bound]
    for sweep in range(sweeps if bound.any() else 0):
        mean, variance = (part[bound] for part in sites.cavities(prior.given(sites.evidence())))
        total = variance + seen.noise[bound]
        excess, narrowing = tail_moments((seen.value[bound] - mean) / np.sqrt(total))
        scale = weight / (total - narrowing * variance)
        precision = narrowing * scale
        shift = mean * precision + excess * np.sqrt(total) * scale
        change = np.abs(precision - sites.precision[bound]) + np.abs(shift - sites.shift[bound])
        step = 0.7 if sweep or start else 1.0  # all move at once, which overshoots unless damped
        sites.precision[bound] += step * (precision - sites.precision[bound])
        sites.shift[bound] += step * (shift - sites.shift[bound])
        if change.max() < 0.03:
            break
    return Sites(seen.terms, sites.precision, sites.shift)


def log_expected(mean: Any, variance: Any) -> Any:
    """Returns log10 of the expectation of a cost whose log10 is normal."""
    return mean + math.log(10) / 2 * variance
