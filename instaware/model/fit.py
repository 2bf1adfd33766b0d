"""Fitting a model to many instances at once, noise and prior strengths included."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from instaware import constants as c
from instaware.model.basis import Basis
from instaware.model.gaussian import Array, Belief, Evidence, Observations, fit_sites, tail_moments
from instaware.model.memory import Memory, similarities, weight_among
from instaware.model.regression import Regression
from instaware.model.runtime import RuntimeModel, Spreads


@dataclass(frozen=True)
class Example:
    key: str
    features: dict[str, float]
    seen: Observations
    groups: NDArray[np.int64]  # which noise level each row has, as a flat index


def blank_model(
    basis: Basis, guess: Array, blocks: NDArray[np.int64], noises: tuple[int, int]
) -> RuntimeModel:
    """Returns a model that has seen nothing, and expects the response `guess` of every instance.

    One run informs the terms of one of `blocks`. `noises` is the number of engines and of regimes.
    """
    degrees, term = basis.degrees.clip(max=3), basis.pairs[1]
    constant = basis.kinds == 0
    deviation = np.where(
        constant, *(np.take(sd, degrees[term]) for sd in (c.CONSTANT_SD, c.FEATURE_SD))
    )
    shared, own = (np.diag(np.take(sd, degrees) ** 2) for sd in (c.SHARED_SD, c.OWN_SD))
    return RuntimeModel(
        basis,
        Regression(guess[term] * constant, np.diag(deviation**2)),
        Spreads(shared, own, np.full(noises, c.EXPONENTIAL_SD**2)),
        Memory.empty(len(basis.names), blocks),
    )


def fit_model(
    blank: RuntimeModel, examples: list[Example], learnt_noise: NDArray[np.bool_], rounds: int = 12
) -> RuntimeModel:
    """Expectation-maximisation of the evidence, starting from `blank`'s guesses."""
    basis, noise = blank.basis, blank.spreads.noise
    positions = np.array([basis.standardise(example.features)[0] for example in examples])
    functions, (function, term) = basis.functions(positions), basis.pairs
    origin, variance = blank.regression.mean, np.diag(blank.regression.covariance)
    # Feature weights share a prior strength when they are of one kind and multiply one term.
    family = np.unique(3 * term + basis.kinds, return_inverse=True)[1]
    spread = first_spread = blank.spreads.shared + blank.spreads.own
    groups = np.concatenate([example.groups for example in examples])
    counts = np.bincount(groups, minlength=noise.size).reshape(noise.shape)
    regression, inputs = blank.regression, functions[:, function]
    weights = weight_among(np.array([similarities(positions, here).sum() for here in positions]))
    for _ in range(rounds):
        lines = functions @ basis.table(regression.mean)
        evidence, squares = _expectations(examples, lines, spread, noise)
        regression = Regression.batch(
            origin, variance, inputs, term, evidence.through(spread).times(weights)
        )

        # A regime with few runs takes its engine's noise, and an engine with few an exponential's.
        pooled = (squares.sum(1) + 5 * c.EXPONENTIAL_SD**2) / (counts.sum(1) + 5)
        noise = np.where(
            learnt_noise[:, None], (squares + 5 * pooled[:, None]) / (counts + 5), noise
        )
        spread = _better_spread(spread, first_spread, evidence.about_offset(lines).through(spread))
        # MacKay's update, which gets there in far fewer rounds than plain EM.
        determined = np.bincount(family, 1 - np.diag(regression.covariance) / variance)
        size = np.bincount(family, (regression.mean - origin) ** 2)
        strength = ((size + 1e-5) / (determined + 0.1))[family]
        variance = np.where(basis.kinds > 0, strength, variance)

    evidence = _expectations(examples, functions @ basis.table(regression.mean), spread, noise)[0]
    spreads = Spreads(c.SHARED * spread, c.OWN * spread, noise)
    variance = np.where(basis.kinds > 0, c.SHRINK * variance, variance)
    news = evidence.through(spreads.shared + spreads.own).times(weights)
    memory = blank.memory.holding(
        [example.key for example in examples], positions, evidence, weights
    )
    regression = Regression.batch(origin, variance, inputs, term, news)
    return RuntimeModel(basis, regression, spreads, memory)


def _better_spread(spread: Array, guess: Array, said: Evidence) -> Array:
    """One minorise-maximise step for the covariance of the instances' departures, which `said`
    describes with that covariance integrated out.

    Plain EM hardly moves for terms that few instances have runs of, such as CDCL's options.
    """

    def power(matrix: Array, exponent: float) -> Array:
        values, vectors = np.linalg.eigh(matrix)
        return vectors * values.clip(min=1e-12) ** exponent @ vectors.T

    weight = max(c.GUESS_WEIGHT[0], c.GUESS_WEIGHT[1] * len(spread))
    information = said.precision.sum(0) + weight * np.linalg.inv(spread)
    scatter = spread @ said.shift.T @ said.shift @ spread + weight * guess
    root, inverse_root = power(information, 0.5), power(information, -0.5)
    return inverse_root @ power(root @ scatter @ root, 0.5) @ inverse_root


def _expectations(
    examples: list[Example], lines: Array, spread: Array, noise: Array
) -> tuple[Evidence, Array]:
    """Returns each instance's evidence, and the expected squared noise by group."""
    evidence, squares = [], np.zeros(noise.size)
    for example, line in zip(examples, lines, strict=True):
        prior, seen = Belief(line, spread), replace(example.seen, noise=noise.flat[example.groups])
        sites = fit_sites(prior, seen)
        evidence.append(sites.evidence())
        mean, variance = sites.cavities(prior.given(evidence[-1]))
        total = variance + seen.noise
        z = (seen.value - mean) / np.sqrt(total)
        surprise = np.where(seen.exact, z**2, 1 + z * tail_moments(z)[0])
        expected = seen.noise + seen.noise**2 / total * (surprise - 1)
        expected = seen.noise + seen.weight * (expected - seen.noise)
        squares += np.bincount(example.groups, expected, noise.size)
    stacked = Evidence(
        np.array([e.precision for e in evidence]), np.array([e.shift for e in evidence])
    )
    return stacked, squares.reshape(noise.shape)
