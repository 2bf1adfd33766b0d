"""A ConfigSpace space as one of ours. Its conditions and forbidden clauses still do the judging."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
from ConfigSpace import ConfigurationSpace, Constant, OrdinalHyperparameter
from ConfigSpace.hyperparameters import IntegerHyperparameter, NumericalHyperparameter
from ConfigSpace.types import NotSet

from instaware.errors import InstawareError
from instaware.records import Params, Value
from instaware.space import Space
from instaware.space.parameters import Parameter, Real, choice


def from_configspace(given: Any) -> Space:
    if not isinstance(given, ConfigurationSpace):
        raise InstawareError(f"a space is a ConfigSpace object or .pcs, not {type(given).__name__}")
    parameters = tuple(map(_parameter, given.values()))  # parents come before their children
    default = {p.name: p.parse(_plain(given[p.name].default_value, p.name)) for p in parameters}
    conditions = {c.child.name: partial(_holds, c) for c in given.conditions}
    forbids = partial(_forbids, given.forbidden_clauses)
    return Space.of(parameters, default, conditions=conditions, forbids=forbids)


def _holds(condition: Any, params: Params) -> bool:
    return condition.satisfied_by_value(defaultdict[str, Any](lambda: NotSet, params))


def _forbids(clauses: Any, params: Params) -> bool:
    return any(clause.is_forbidden_value(params) for clause in clauses)


def _parameter(given: Any) -> Parameter:
    if isinstance(given, NumericalHyperparameter):
        low, high = (_plain(x, given.name) for x in (given.lower, given.upper))
        whole = isinstance(given, IntegerHyperparameter)
        return Real(given.name, low, high, 0 if given.log else None, integer=whole)
    ordered = isinstance(given, OrdinalHyperparameter)
    listed = [given.value] if isinstance(given, Constant) else None
    values = [
        _plain(x, given.name) for x in listed or (given.sequence if ordered else given.choices)
    ]
    return choice(given.name, values, ordered, {})


def _plain(value: Any, name: str) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, Value):
        raise InstawareError(f"{name} can take numbers, strings and booleans, not {value!r}")
    return value
