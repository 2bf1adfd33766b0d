"""Which training run to make next: one that tells most per second, or one that may be the best."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np

from instaware.learning.forecast import Forecast
from instaware.model.gaussian import Array, normal_cdf
from instaware.portfolio.candidates import Candidates
from instaware.records import Setting

# Times the best setting's typical cost, beyond which it no longer matters how much worse a run is:
# for a steady solver, and for one as erratic as local search.
HOPELESS = 4, 12
PROMISING = 0.6  # of the runs
OVERHEAD = 0.002  # seconds to choose and start a run


@dataclass(frozen=True)
class Experiment:
    setting: Setting
    cap: float


# From one engine's candidates, a forecast, the longest cap and a source of randomness.
Design = Callable[[Candidates, Forecast, float, Random], Experiment]


def next_experiment(
    candidates: Candidates, forecast: Forecast, longest: float, random: Random
) -> Experiment:
    """What is informative lies mostly in the corners and is bad, and what the model will choose
    must be tried. So most runs follow Thompson's rule, and the rest seek information."""
    mean, variance = forecast.belief.along(candidates.terms)
    noise = forecast.run_variance[candidates.engines]
    factor = np.clip(10 ** (2.3 * noise.max() ** 0.5), *HOPELESS)
    quality, cap = forecast.layout.quality, longest
    if len(mean) > 1 and not quality:
        cap = float(min(longest, max(factor * 10 ** mean.min(), OVERHEAD)))
    if random.random() < PROMISING:
        loss = candidates.terms @ forecast.belief.draw(random)
    elif quality:
        loss = -np.log(variance) - _jitter(len(mean), random)
    else:
        loss = -_information_rate(mean, variance, noise, cap, random)
    if forecast.failure:  # it too is drawn, so a setting is tried as often as it may work
        loss = loss + 1000 * (candidates.terms @ forecast.failure.draw(random) > 0)
    return Experiment(candidates.settings[loss.argmin()], cap)


def chance_within(candidates: Candidates, forecast: Forecast, seconds: float) -> float:
    """Returns the best chance that one of the candidates has of answering in that time."""
    mean, variance = forecast.belief.along(candidates.terms)
    spread = np.sqrt(variance + forecast.run_variance[candidates.engines])
    in_time = 1 if forecast.layout.quality else normal_cdf((math.log10(seconds) - mean) / spread)
    return float((in_time * forecast.can_answer(candidates.terms, candidates.engines)).max())


def _information_rate(
    mean: Array, variance: Array, noise: Array, cap: float, random: Random
) -> Array:
    late = np.log10(cap * np.array([[0.1], [0.5], [1.0]])) - mean
    alive = 1 / (1 + np.exp((1.7 * late / np.sqrt(variance + noise)).clip(-30, 30)))
    seconds = cap * (np.array([0.3, 0.45, 0.25]) @ alive) + OVERHEAD
    # A capped run still says something, but far less.
    information = np.log1p(variance / noise * (1 - 0.9 * alive[-1]))
    return np.log(information / seconds) + _jitter(len(mean), random)


def _jitter(size: int, random: Random) -> Array:
    """The model's own idea of what is informative may be wrong."""
    return np.random.default_rng(random.getrandbits(64)).gumbel(scale=0.5, size=size)
