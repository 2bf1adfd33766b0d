"""Fitting a model to many instances at once, noise and prior strengths included."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from instaware.model.basis import Basis
from instaware.model.gaussian import Array, Belief, Evidence, Observations, fit_sites, tail_moments
from instaware.model.memory import Memory
from instaware.model.regression import Regression
from instaware.model.runtime import RuntimeModel, Spreads

# Standard deviations before any data, by the degree of the parameter term.
CONSTANT_SD = np.array([1.2, 0.6, 0.4, 0.2])
FEATURE_SD = np.array([0.08, 0.03, 0.02, 0.01])
SHARED_SD = np.array([0.8, 0.7, 0.5, 0.25])
OWN_SD = np.array([0.4, 0.15, 0.1, 0.05])
RUN_SD = 0.56  # of log10 of an exponential

# Instances come in families, which the fit takes as independent. These correct for that, and were
# chosen by cross-validation by instance and by domain on the training runs.
SHRINK = 0.6
SHARED = 1.8
OWN = 0.25


@dataclass(frozen=True)
class Example:
    key: str
    features: dict[str, float]
    seen: Observations
    groups: NDArray[np.int64]  # which noise level each row has


def blank_model(basis: Basis, guess: Array, groups: int) -> RuntimeModel:
    """A model that has seen nothing. It expects the response `guess` of every instance."""
    degrees, term = basis.degrees.clip(max=3), basis.pairs[1]
    constant = basis.kinds == 0
    deviation = np.where(constant, CONSTANT_SD[degrees[term]], FEATURE_SD[degrees[term]])
    return RuntimeModel(
        basis,
        Regression(guess[term] * constant, np.diag(deviation**2)),
        Spreads(
            np.diag(SHARED_SD[degrees] ** 2),
            np.diag(OWN_SD[degrees] ** 2),
            np.full(groups, RUN_SD**2),
        ),
        Memory.empty(len(basis.names), len(degrees)),
    )


def fit_model(
    blank: RuntimeModel, examples: list[Example], learnt_noise: NDArray[np.bool_], rounds: int = 12
) -> RuntimeModel:
    """Expectation-maximisation of the evidence, starting from `blank`'s guesses."""
    basis, noise = blank.basis, blank.spreads.noise
    positions = np.array([basis.standardise(example.features)[0] for example in examples])
    designs = basis.design(positions)
    origin, variance = blank.regression.mean, np.diag(blank.regression.covariance)
    # Feature weights share a prior strength when they are of one kind and multiply one term.
    family = np.unique(3 * basis.pairs[1] + basis.kinds, return_inverse=True)[1]
    spread = first_spread = blank.spreads.shared + blank.spreads.own
    regression = blank.regression
    for _ in range(rounds):
        lines = designs @ regression.mean
        evidence, posteriors, squares = _expectations(examples, lines, spread, noise)
        regression = Regression.batch(origin, variance, designs, evidence.through(spread))

        counts = np.bincount(np.concatenate([e.groups for e in examples]), minlength=len(noise))
        noise = np.where(learnt_noise, (squares + 5 * RUN_SD**2) / (counts + 5), noise)
        offsets = np.array([posterior.mean for posterior in posteriors]) - lines
        scatter = offsets.T @ offsets + sum(posterior.covariance for posterior in posteriors)
        spread = (scatter + 5 * first_spread) / (len(examples) + 5)
        # MacKay's update, which gets there in far fewer rounds than plain EM.
        determined = np.bincount(family, 1 - np.diag(regression.covariance) / variance)
        size = np.bincount(family, (regression.mean - origin) ** 2)
        strength = ((size + 1e-5) / (determined + 0.1))[family]
        variance = np.where(basis.kinds > 0, strength, variance)

    evidence = _expectations(examples, designs @ regression.mean, spread, noise)[0]
    spreads = Spreads(SHARED * spread, OWN * spread, noise)
    variance = np.where(basis.kinds > 0, SHRINK * variance, variance)
    news = evidence.through(spreads.shared + spreads.own)
    memory = Memory(
        np.array([example.key for example in examples], "U32"),
        positions,
        evidence.precision.astype(np.float32),
        evidence.shift.astype(np.float32),
        np.zeros(len(examples), int),
    )
    return RuntimeModel(basis, Regression.batch(origin, variance, designs, news), spreads, memory)


def _expectations(
    examples: list[Example], lines: Array, spread: Array, noise: Array
) -> tuple[Evidence, list[Belief], Array]:
    """Each instance's evidence and posterior, and the expected squared noise by group."""
    evidence, posteriors, squares = [], [], np.zeros_like(noise)
    for example, line in zip(examples, lines, strict=True):
        prior, seen = Belief(line, spread), replace(example.seen, noise=noise[example.groups])
        sites = fit_sites(prior, seen)
        evidence.append(sites.evidence())
        posteriors.append(prior.given(evidence[-1]))
        mean, variance = sites.cavities(posteriors[-1])
        total = variance + seen.noise
        z = (seen.value - mean) / np.sqrt(total)
        surprise = np.where(seen.exact, z**2, 1 + z * tail_moments(z)[0])
        expected = seen.noise + seen.noise**2 / total * (surprise - 1)
        squares += np.bincount(example.groups, expected, len(noise))
    stacked = Evidence(
        np.array([e.precision for e in evidence]), np.array([e.shift for e in evidence])
    )
    return stacked, posteriors, squares
