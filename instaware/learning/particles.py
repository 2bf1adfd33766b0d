"""A forecast as weighted draws, in which runs that have not answered are weighed exactly."""

import math
from functools import lru_cache
from random import Random

import numpy as np
from numpy.typing import NDArray

from instaware.constants import EXPONENTIAL_BIAS, EXPONENTIAL_SD, TAIL_DEGREES
from instaware.learning.forecast import Forecast
from instaware.learning.layout import LOWEST_COST, PROBIT_SD
from instaware.model.gaussian import Array, normal_cdf
from instaware.records import Run

LOGISTIC = math.pi / math.sqrt(3)  # the standard deviation of the standard logistic distribution


class Particles:
    """Each is a response and whether the instance is satisfiable. Responses follow a Student t,
    because a model that is wrong about an instance is often far wrong."""

    def __init__(self, forecast: Forecast, count: int) -> None:
        self.forecast, belief = forecast, forecast.belief
        deviates, uniform = _draws(count, len(belief.mean))
        self.responses = belief.mean + deviates @ belief.root()
        chance = normal_cdf(self.responses[:, -1] / PROBIT_SD).clip(1e-4, 1 - 1e-4)
        if forecast.status in ("SAT", "UNSAT"):
            chance[:] = 1 - 1e-4 if forecast.status == "SAT" else 1e-4
        # Both cases get particles however unlikely one is, since failures may come to favour it.
        proposal = chance.clip(0.1, 0.9)
        self.satisfiable = uniform < proposal
        self._prior = np.log(
            np.where(self.satisfiable, chance / proposal, (1 - chance) / (1 - proposal))
        )
        self._deviation = np.sqrt(forecast.noise)[self.satisfiable.astype(int)].T

    def log_survival(self, terms: Array, engines: NDArray[np.int64], seconds: Array) -> Array:
        """Returns the log probability of no answer, of shape (..., settings, particles), after
        `seconds` of shape (..., settings).

        Local search is exponential, or Weibull where it is steadier, and never ends on an
        unsatisfiable formula. A complete engine is log-logistic, which has CDCL's heavy tail.
        """
        late = np.log10(np.maximum(seconds, 1e-30))[..., None] - terms @ self.responses.T
        deviation, refutes = self._deviation[engines], self.forecast.layout.refutes[engines]
        result = np.empty(late.shape)
        z = late[..., refutes, :] * (LOGISTIC / deviation[refutes])
        result[..., refutes, :] = -np.log1p(np.exp(z.clip(-50, 50)))
        shape = np.maximum(EXPONENTIAL_SD / deviation[~refutes], 1)
        exponent = math.log(10) * (shape * late[..., ~refutes, :] - EXPONENTIAL_BIAS)
        result[..., ~refutes, :] = -np.exp(exponent.clip(-50, 20)) * self.satisfiable
        return result

    def weights(self, runs: list[Run]) -> Array:
        """Returns each particle's probability, given that none of `runs` has answered."""
        layout, settings = self.forecast.layout, [run.setting for run in runs]
        seconds = np.array([max(run.cost, LOWEST_COST) for run in runs])
        log = self._prior + self.log_survival(
            layout.terms(settings), layout.engines(settings), seconds
        ).sum(0)
        weights = np.exp(log - log.max())
        return weights / weights.sum()


@lru_cache(8)
def _draws(count: int, size: int) -> tuple[Array, Array]:
    """Returns Student t deviates, of shape (count, size), and uniform ones. They are always the
    same, so that a seed repeats a schedule. numpy's own generators are slow to import."""
    half, width = count // 2, size + TAIL_DEGREES
    bits = np.frombuffer(Random(0).randbytes(4 * (2 * half * width + count)), "<u4")
    uniform = (bits + 0.5) / 2**32
    radius, angle = uniform[count:].reshape(2, half, width)
    normal = np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)
    # Mirrored and whitened, so that the first two moments carry no sampling error.
    whitened = (
        normal[:, :size]
        @ np.linalg.inv(np.linalg.cholesky(normal[:, :size].T @ normal[:, :size] / half)).T
    )
    deviates = whitened / np.sqrt(np.square(normal[:, size:]).mean(1, keepdims=True))
    return np.vstack([deviates, -deviates]), uniform[:count]
