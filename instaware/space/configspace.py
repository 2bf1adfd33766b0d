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
from instaware.space.encoding import encoding
from instaware.space.parameters import Choice, Parameter, Real


def from_configspace(given: ConfigurationSpace) -> Space:
    parameters = tuple(map(_parameter, given.values()))  # parents come before their children
    default = {p.name: p.parse(_plain(given[p.name].default_value, p.name)) for p in parameters}
    conditions = {c.child.name: partial(_holds, c) for c in given.conditions}
    forbids = partial(_forbids, given.forbidden_clauses)
    return Space(parameters, *encoding(parameters, default), default, conditions, forbids)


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
    if not ordered and _is_grid(values):
        values, ordered = sorted(values), True
    return Choice(given.name, tuple(values), ordered, (given.meta or {}).get("spelling", {}))


def _is_grid(values: list[Any]) -> bool:
    """ParamILS has only choices, so its users write a range as a grid. Small whole numbers are
    more often codes, which have no order."""
    if len(values) < 3 or any(isinstance(value, str) for value in values):
        return False
    return any(value % 1 for value in values) or max(values) - min(values) > 3 * len(values)


def _plain(value: Any, name: str) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, Value):
        raise InstawareError(f"{name} can take numbers, strings and booleans, not {value!r}")
    return value
