"""Models of a setting's log cost over all instances, fitted to the race so far."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.ensemble import RandomForestRegressor
lazy from sklearn.gaussian_process import GaussianProcessRegressor
lazy from sklearn.gaussian_process.kernels import Matern

from instaware.constants import EXPONENTIAL_SD
from instaware.learning.layout import LOWEST_COST, Layout
from instaware.model.gaussian import Array, Belief, Observations, fit_sites, tail_moments

# From rows of terms, to the mean and standard deviation of log10 cost less that of the first row.
Surrogate = Callable[[Array], tuple[Array, Array]]
TERM_SD = np.array([2.0, 1.0, 1.0, 0.7])  # before any data, by degree
MOST_GP_SETTINGS = 300
NEAR = 0.2  # the share of runs whose quality counts as near the best


@dataclass(frozen=True)
class Data:
    """A row of `terms` a setting; the other arrays have a row a run."""

    terms: Array
    setting: NDArray[np.int64]
    instance: NDArray[np.int64]
    value: Array
    exact: NDArray[np.bool_]

    @classmethod
    def of(cls, terms: Array, runs: list[tuple[int, int, float, bool]]) -> Data:
        """From each run's setting, instance, cost and whether it finished."""
        setting, instance, cost, exact = map(np.array, zip(*runs, strict=True))
        return cls(terms, setting, instance, np.log10(cost.clip(LOWEST_COST)), exact)

    @classmethod
    def of_qualities(cls, terms: Array, runs: list[tuple[int, int, float | None]]) -> Data:
        """A run's value is the log of its distance from the best on its instance, which tells good
        settings apart however bad the worst are. A run with no quality is at least the worst."""
        setting, instance, quality = np.array(runs, float).T
        setting, instance, exact = setting.astype(int), instance.astype(int), ~np.isnan(quality)
        best = np.full(instance.max() + 1, np.inf)
        np.minimum.at(best, instance[exact], quality[exact])
        gaps = quality - best[instance]
        positive = gaps[gaps > 0] if (gaps > 0).any() else np.ones(1)
        value = np.log10(1 + np.nan_to_num(gaps, nan=positive.max()) / np.quantile(positive, NEAR))
        return cls(terms, setting, instance, value - 1, exact)


@dataclass(frozen=True)
class Fit:
    """The regression, and what the other surrogates borrow from it: `values` are the runs' log
    costs, without their instance's hardness, and for a capped run as expected beyond its cap."""

    belief: Belief
    values: Array
    noise: float


def ignorance(layout: Layout) -> Belief:
    return Belief(layout.guess, np.diag(TERM_SD[layout.degrees.clip(max=3)] ** 2))


def regress(data: Data, prior: Belief) -> Fit:
    """Takes turns between the weights, and each instance's hardness and the noise."""
    counts, noise = np.bincount(data.instance), EXPONENTIAL_SD**2
    # A start from the capped values themselves, which mostly follow the incumbent's.
    hardness = np.bincount(data.instance, data.value - data.value.mean()) / (counts + 1)
    seen = Observations(data.terms[data.setting], data.value, data.exact, data.value)
    for _ in range(3):
        values = data.value - hardness[data.instance]
        # The objective is a mean, which the hard instances decide.
        weight = 10 ** (hardness.clip(-2, 2) / 2)[data.instance]
        seen = replace(seen, value=values, noise=noise * weight.mean() / weight)
        belief = prior.given(fit_sites(prior, seen, sweeps=4).evidence())
        mean, variance = (part[data.setting] for part in belief.along(data.terms))
        spread = np.sqrt(noise + variance)
        z = (values - mean) / spread
        excess = tail_moments(z)[0]
        residual = spread * np.where(data.exact, z, excess)
        squares = spread**2 * np.where(data.exact, z**2, 1 + z * excess)
        noise = float((squares.sum() + 5 * EXPONENTIAL_SD**2) / (len(values) + 5))
        hardness += (np.bincount(data.instance, residual) - hardness / 2) / (counts + 0.5)
    return Fit(belief, mean + residual, noise)


def regression(data: Data, fit: Fit, seed: int) -> Surrogate:
    def predict(terms: Array) -> tuple[Array, Array]:
        mean, variance = fit.belief.along(terms - terms[0])
        return mean, np.sqrt(variance)

    return predict


def _by_setting(data: Data, fit: Fit) -> tuple[Array, Array]:
    counts = np.bincount(data.setting).astype(float)
    return np.bincount(data.setting, fit.values) / counts, counts


def forest(data: Data, fit: Fit, seed: int) -> Surrogate:
    means, counts = _by_setting(data, fit)
    model = RandomForestRegressor(12, max_features=0.5, min_samples_leaf=3, random_state=seed)
    model.fit(data.terms, means, sample_weight=counts)

    def predict(terms: Array) -> tuple[Array, Array]:
        rows = terms.astype(np.float32)
        votes = np.array([tree.predict(rows, check_input=False) for tree in model.estimators_])
        return votes.mean(0) - votes[:, 0].mean(), votes.std(0) + 1e-3

    return predict


def gaussian_process(data: Data, fit: Fit, seed: int) -> Surrogate:
    """Its length scale is the best of a few, which is far quicker than following the gradient."""
    means, counts = _by_setting(data, fit)
    kept = np.argsort(-counts, kind="stable")[:MOST_GP_SETTINGS]
    centred, alpha = means[kept] - means.mean(), fit.noise / counts[kept]
    width = max(float(np.sqrt(data.terms.var(0).sum())), 1e-3)
    model: Any = max(
        (
            GaussianProcessRegressor(
                (means.var() + 0.1) * Matern(width * scale, nu=2.5), alpha=alpha, optimizer=None
            ).fit(data.terms[kept], centred)
            for scale in (1, 2, 4)
        ),
        key=lambda model: model.log_marginal_likelihood_value_,
    )

    def predict(terms: Array) -> tuple[Array, Array]:
        mean, deviation = model.predict(terms, return_std=True)
        return mean - mean[0], deviation + 1e-6

    return predict


SURROGATES = {"regression": regression, "forest": forest, "gp": gaussian_process}
