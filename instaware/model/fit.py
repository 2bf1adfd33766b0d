"""Fitting a model to many instances at once, noise and prior strengths included."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from instaware import constants as c
from instaware.model.basis import Basis
from instaware.model.gaussian import Array, Belief, Evidence, Observations, fit_sites, tail_moments
from instaware.model.memory import Memory, similarities, weight_among
from instaware.model.regression import Regression
from instaware.model.runtime import RuntimeModel, Spreads

SWEEPS = 5, 1  # of expectation propagation: in the first round, and in each that goes on from it


@dataclass(frozen=True)
class Example:
    key: str
    features: dict[str, float]
    seen: Observations
    groups: NDArray[np.int64]  # which noise level each row has, as a flat index


def blank_model(
    basis: Basis, guess: Array, blocks: NDArray[np.int64], noises: tuple[int, int], widths: Any = 1
) -> RuntimeModel:
    """Returns a model that has seen nothing, and expects the response `guess` of every instance.

    One run informs the terms of one of `blocks`. `noises` is the number of engines and of regimes.
    `widths` scales the spread that is expected of each term.
    """
    degrees, term = basis.degrees.clip(max=3), basis.pairs[1]
    constant = basis.kinds == 0
    deviation = np.where(
        constant, *(np.take(sd, degrees[term]) for sd in (c.CONSTANT_SD, c.FEATURE_SD))
    )
    deviation *= np.broadcast_to(widths, degrees.shape)[term]
    shared, own = (np.diag((widths * np.take(sd, degrees)) ** 2) for sd in (c.SHARED_SD, c.OWN_SD))
    return RuntimeModel(
        basis,
        Regression(guess[term] * constant, np.diag(deviation**2)),
        Spreads(shared, own, np.full(noises, c.EXPONENTIAL_SD**2)),
        Memory.empty(len(basis.names), blocks),
    )


def fit_model(
    blank: RuntimeModel, examples: list[Example], learnt_noise: NDArray[np.bool_], rounds: int = 10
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
    weights = weight_among(similarities(positions, positions).sum(0))
    batches = _Batches(examples, blank.memory.blocks)
    for _ in range(rounds):
        lines = functions @ basis.table(regression.mean)
        _, news, squares = batches.expect(lines, spread, noise, spread)
        regression = Regression.batch(origin, variance, inputs, term, news.times(weights))

        # A regime with few runs takes its engine's noise, and an engine with few an exponential's.
        pooled = (squares.sum(1) + 5 * c.EXPONENTIAL_SD**2) / (counts.sum(1) + 5)
        noise = np.where(
            learnt_noise[:, None], (squares + 5 * pooled[:, None]) / (counts + 5), noise
        )
        spread = _better_spread(spread, first_spread, news.about_offset(lines))
        # MacKay's update, which gets there in far fewer rounds than plain EM.
        determined = np.bincount(family, 1 - np.diag(regression.covariance) / variance)
        size = np.bincount(family, (regression.mean - origin) ** 2)
        strength = ((size + 1e-5) / (determined + 0.1))[family]
        variance = np.where(basis.kinds > 0, strength, variance)

    spreads = Spreads(c.SHARED * spread, c.OWN * spread, noise)
    lines = functions @ basis.table(regression.mean)
    evidence, news, _ = batches.expect(lines, spread, noise, spreads.shared + spreads.own)
    variance = np.where(basis.kinds > 0, c.SHRINK * variance, variance)
    memory = blank.memory.holding(
        [example.key for example in examples], positions, evidence, weights
    )
    regression = Regression.batch(origin, variance, inputs, term, news.times(weights))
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


class _Batch:
    """Examples that inform the same terms, padded to one number of runs, and their latest sites."""

    def __init__(self, examples: list[Example], rows: list[int], used: NDArray[np.int64]) -> None:
        own = [examples[row] for row in rows]
        size = max(len(example.groups) for example in own)

        def stacked(parts: Iterable[Any], fill: object) -> Any:
            first, *_ = parts = list(parts)
            whole = np.full((len(own), size, *first.shape[1:]), fill, first.dtype)
            for row, part in zip(whole, parts, strict=True):
                row[: len(part)] = part
            return whole

        self.rows, self.used, self.sites = np.array(rows), used, None
        self.groups = stacked((e.groups for e in own), 0)
        self.real = stacked((np.ones(len(e.groups)) for e in own), 0)
        self.seen = Observations(
            stacked((e.seen.terms[:, used] for e in own), 0),
            stacked((e.seen.value for e in own), 0),
            stacked((e.seen.exact for e in own), True),
            self.real,
            stacked((e.seen.weight * np.ones(len(e.groups)) for e in own), 0),
        )

    def expect(self, lines: Array, spread: Array, noise: Array) -> tuple[Evidence, Any]:
        """Returns each instance's evidence on the used terms, and the expected squared noise."""
        prior = Belief(lines[self.rows][:, self.used], spread[np.ix_(self.used, self.used)])
        seen = replace(self.seen, noise=noise.flat[self.groups])
        sites = fit_sites(prior, seen, SWEEPS[bool(self.sites)], self.sites)
        self.sites, evidence = sites, sites.evidence()  # type: ignore[assignment]
        mean, variance = sites.cavities(prior.given(evidence))
        total = variance + seen.noise
        z = (seen.value - mean) / np.sqrt(total)
        surprise = np.where(seen.exact, z**2, 1 + z * tail_moments(z)[0])
        expected = seen.noise + seen.weight * seen.noise**2 / total * (surprise - 1)
        return evidence, np.bincount(self.groups.flat, (self.real * expected).flat, noise.size)


class _Batches:
    def __init__(self, examples: list[Example], blocks: NDArray[np.int64]) -> None:
        kinds = defaultdict[tuple, list[int]](list)
        for row, example in enumerate(examples):
            informed = tuple(np.unique(blocks[example.seen.terms.any(0)]))
            kinds[informed, len(example.groups).bit_length()].append(row)
        self.all = [
            _Batch(examples, rows, np.flatnonzero(np.isin(blocks, informed)))
            for (informed, _), rows in kinds.items()
        ]

    def expect(
        self, lines: Array, spread: Array, noise: Array, through: Array
    ) -> tuple[Evidence, Evidence, Array]:
        """Returns each instance's evidence, the same with a departure of covariance `through`
        integrated out, and the expected squared noise by group."""
        count, size = lines.shape
        both = [Evidence(np.zeros((count, size, size)), np.zeros((count, size))) for _ in range(2)]
        squares = np.zeros(noise.size)
        for batch in self.all:
            own, more = batch.expect(lines, spread, noise)
            squares, rows, used = squares + more, batch.rows, batch.used
            for whole, part in zip(
                both, (own, own.through(through[np.ix_(used, used)])), strict=True
            ):
                whole.precision[np.ix_(rows, used, used)] = part.precision
                whole.shift[np.ix_(rows, used)] = part.shift
        return both[0], both[1], squares.reshape(noise.shape)
