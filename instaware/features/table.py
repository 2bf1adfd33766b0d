"""The groups of features that need no search, cheapest first."""

from collections.abc import Callable
from typing import Any

from instaware.features.basic import basic_features
from instaware.features.circuit import circuit_features
from instaware.records import Features

# Each is a function of a `Problem`: of its `formula`, its `reduction` or that one's `index`.
GROUPS: dict[str, Callable[[Any], Features]] = {
    "basic": lambda problem: basic_features(problem.formula, problem.reduction.formula),
    "circuit": lambda problem: circuit_features(problem.index),
}
