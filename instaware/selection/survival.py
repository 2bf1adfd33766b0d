"""The chance that a run is still going at a given cost."""

import math
from typing import Any

import numpy as np

from instaware.model.gaussian import Array

EXPONENTIAL_SD = 0.557  # of log10 of an exponential variable
MEAN_OVER_LOG_MEAN = 0.251  # log10 of an exponential's mean, less the mean of its log10

_TAIL = 0.01
_NODES = np.linspace(-4.5, 4.5, 31)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


def log_expected(mean: Any, variance: Any) -> Any:
    """log10 of the expectation of a cost whose log10 is normal."""
    return mean + math.log(10) / 2 * variance


def survival(cost: Array, mean: Array, variance: Array, noise: Array) -> Array:
    """Averaged over a belief N(mean, variance) about the mean log10 cost. Arguments broadcast.

    Runs are exponential. Where `noise` is less than an exponential's, as for CDCL, they are
    Weibull with that spread; where it is more, the excess is the model's misfit.
    """
    shape = np.maximum(EXPONENTIAL_SD / np.sqrt(noise), 1)
    doubt = np.sqrt(variance + np.maximum(noise - EXPONENTIAL_SD**2, 0))
    exponent = shape * (np.log10(np.maximum(cost, 1e-30)) - mean) - MEAN_OVER_LOG_MEAN
    at_nodes = exponent[..., None] - (shape * doubt)[..., None] * _NODES
    alive = np.exp(-np.exp(np.log(10) * at_nodes.clip(-30, 2.5))) @ _WEIGHTS
    # A faint power-law tail keeps a run that outlived every estimate from looking certain to end.
    return (1 - _TAIL) * alive + _TAIL * (1 + 10 ** exponent.clip(-30, 30)) ** -0.15
