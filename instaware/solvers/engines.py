"""The built-in engines: their parameters, published defaults and how to start them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from instaware.records import Features, Params, Run
from instaware.solvers.cdcl import CdclSearch
from instaware.solvers.local import LocalSearch
from instaware.solvers.saps_space import SAPS_SPACE
from instaware.solvers.search import Problem, Search
from instaware.space import Space
from instaware.space.parameters import Choice, Real


@dataclass(frozen=True)
class Engine:
    start: Callable[[Problem, Run], Search] | None  # None for an outside target
    space: Space
    # Those that depend on the formula, given a way to get its features.
    defaults: Callable[[Callable[[], Features]], Params] = lambda features: {}
    # Whether those were tuned on formulas like this one, more finely than the model could.
    tuned_for: Callable[[Features], bool] = lambda features: False
    complete: bool = False
    proves: bool = False


FUNCTION = Choice("function", ("poly", "exp"))
CB = Real("cb", 1.8, 6, origin=1, limits=(1, 100))
EPS = Real("eps", 0.7, 1.2, origin=0, limits=(0.01, 100))
PROBSAT_DEFAULTS: Params = {"function": "poly", "cb": 2.06, "eps": 0.9}


def _encode_probsat(params: Params) -> list[float]:
    cb = float(params["cb"])
    if params["function"] == "exp":
        return [-1, 0, CB.coordinate(cb), 0]
    # The cb that, with an eps of 1, prefers no break over one break as strongly.
    equivalent = cb * math.log2(1 + 1 / float(params["eps"]))
    return [1, CB.coordinate(max(equivalent, 1)), 0, EPS.coordinate(params["eps"])]


def _probsat_defaults(features: Callable[[], Features]) -> Params:
    """Balint and Schöning's constants, which go by the longest clause."""
    longest = int(features()["length_max"])
    if longest <= 3:
        return PROBSAT_DEFAULTS
    return {"function": "exp", "cb": {4: 2.85, 5: 3.7, 6: 5.1}.get(longest, 5.4)}


def _large_uniform_random(features: Features) -> bool:
    """One clause length, and degrees that spread as a Poisson variable does."""
    poisson = abs(features["degree_variation"] ** 2 * features["degree_mean"] - 1) < 0.15
    return features["variables"] > 4000 and features["length_variation"] < 0.01 and poisson


ENGINES = {
    "saps": Engine(LocalSearch, SAPS_SPACE),
    "probsat": Engine(
        LocalSearch,
        Space(
            (FUNCTION, CB, EPS),
            _encode_probsat,
            ((), (0,), (1,), (2,), (3,), (1, 1), (2, 2), (1, 1, 1)),
            PROBSAT_DEFAULTS,
            {"eps": lambda params: params["function"] == "poly"},
        ),
        _probsat_defaults,
        _large_uniform_random,
    ),
    "cadical": Engine(CdclSearch, Space(), complete=True, proves=True),
    "kissat": Engine(CdclSearch, Space(), complete=True),
}
