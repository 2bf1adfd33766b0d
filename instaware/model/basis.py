"""Pairwise basis functions: a function of the features times a term of the parameters."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from instaware.constants import COMPONENTS
from instaware.model.gaussian import Array

BOUND = 3.5  # standard deviations; products of unbounded inputs explode away from the data
PAIRED = 5  # leading components whose products with each other are used too
QUANTILES = 48

_pairs_of = cache(np.triu_indices)


def _coordinates(standard: Array, quantiles: Array) -> Array:
    rank = np.sign((standard[..., None] - quantiles).round(9)).mean(-1)
    return (standard.clip(-BOUND, BOUND) + 3**0.5 * rank) / 2


@dataclass
class Basis:
    """A feature's coordinate is the mean of two: its standardised asinh (a logarithm, for sizes),
    and its rank. That is scaled by its relevance, and the result is turned to its principal axes."""

    names: NDArray[np.str_]
    centre: Array
    scale: Array
    quantiles: Array  # (features, QUANTILES), of the standardised values
    relevance: Array
    correlation: Array  # of positions
    axes: Array  # (features, components)
    degrees: NDArray[np.int64]  # of each term of the response

    @classmethod
    def fit(
        cls,
        rows: list[dict[str, float]],
        degrees: NDArray[np.int64],
        most: int = COMPONENTS[0],
        relevance: Array | None = None,
    ) -> Basis:
        """Fits the scaling, and up to `most` principal axes."""
        names = sorted({name for row in rows for name in row})
        table = np.arcsinh([[row.get(name, np.nan) for name in names] for row in rows])
        centre, scale = np.nanmean(table, 0), np.nanstd(table, 0)
        scale[scale < 1e-9] = 1
        standard, levels = (table - centre) / scale, (np.arange(QUANTILES) + 0.5) / QUANTILES
        quantiles = np.array([np.nanquantile(column, levels) for column in standard.T])
        quantiles = quantiles.reshape(len(names), QUANTILES)
        relevance = np.ones(len(names)) if relevance is None else relevance
        positions = np.nan_to_num(_coordinates(standard, quantiles)) * relevance
        correlation = positions.T @ positions / len(rows) + 0.01 * np.diag(relevance**2)
        axes = np.linalg.eigh(correlation)[1][:, ::-1][:, :most]
        named = np.array(names, dtype=str)
        return cls(named, centre, scale, quantiles, relevance, correlation, axes, degrees)

    def standardise(self, features: dict[str, float]) -> tuple[Array, Array]:
        """The instance's position, and the covariance that missing features leave it with.

        A missing feature takes its expected value given the others.
        """
        values = np.arcsinh([features.get(name, np.nan) for name in self.names.tolist()])
        position = (
            _coordinates((values - self.centre) / self.scale, self.quantiles) * self.relevance
        )
        known = np.isfinite(position)
        covariance = np.zeros_like(self.correlation)
        if not known.all():
            cross = self.correlation[np.ix_(known, ~known)]
            slopes = np.linalg.solve(self.correlation[np.ix_(known, known)], cross)
            position[~known] = position[known] @ slopes
            covariance[np.ix_(~known, ~known)] = (
                self.correlation[np.ix_(~known, ~known)] - cross.T @ slopes
            )
        return position, covariance

    @cached_property
    def pairs(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each weight: its function of the features, and its term of the response."""
        components = self.axes.shape[1]
        paired = min(PAIRED, components)
        everything = 1 + components + paired * (paired + 1) // 2
        counts = [
            1 + min(COMPONENTS[min(degree, 3)], components) if degree else everything
            for degree in self.degrees
        ]
        return np.concatenate([np.arange(n) for n in counts]), np.repeat(range(len(counts)), counts)

    @property
    def kinds(self) -> NDArray[np.int64]:
        """For each weight, whether its function is constant (0), linear (1) or a product (2)."""
        return np.digitize(self.pairs[0], [1, 1 + self.axes.shape[1]])

    def functions(self, positions: Array) -> Array:
        components = positions @ self.axes
        leading = np.tanh(components[..., :PAIRED] / 4) * 2
        first, second = _pairs_of(leading.shape[-1])
        constant = np.ones((*positions.shape[:-1], 1))
        return np.concatenate(
            [constant, components, leading[..., first] * leading[..., second]], -1
        )

    def design(self, positions: Array) -> Array:
        """(..., features) to (..., terms, weights)."""
        function, term = self.pairs
        design = np.zeros((*positions.shape[:-1], len(self.degrees), len(term)))
        design[..., term, np.arange(len(term))] = self.functions(positions)[..., function]
        return design

    def table(self, weights: Array) -> Array:
        """Weights as (functions, terms), with zeros for the products that are left out."""
        table = np.zeros((self.pairs[0].max() + 1, len(self.degrees)))
        table[self.pairs] = weights
        return table

    def slopes(self, weights: Array) -> Array:
        """(features, terms): the linear part of how each feature moves the response."""
        return self.axes @ self.table(weights)[1 : 1 + self.axes.shape[1]]
