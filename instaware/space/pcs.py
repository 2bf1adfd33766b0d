"""Both dialects of `.pcs`. ConfigSpace's readers skip the lines that they do not understand, and
its ranges round to 13 decimal places."""

import contextlib
import math
import operator
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

from instaware.errors import InstawareError
from instaware.records import Params, Value
from instaware.space import Space
from instaware.space.parameters import Choice, Parameter, Real, choice

NAME = r"[^\s{}\[\]|,=<>!&]+"
CHOICE = re.compile(rf"({NAME})(?:\s+(categorical|ordinal))?\s*\{{([^{{}}]*)\}}\s*\[([^\[\]]*)\]")
RANGE = re.compile(
    rf"({NAME})(?:\s+(real|integer))?\s*\[([^,\]]*),([^,\]]*)\]\s*\[([^\]]*)\]\s*(log|il?|li?|)"
)
CONDITION = re.compile(rf"({NAME})\s*\|(?!\|)(.*)")
TEST = re.compile(rf"({NAME})(?:\s+in\s*\{{([^{{}}]*)\}}|\s*(==|!=|<|>)\s*([^\s=|&]+))")
EQUALITY = re.compile(rf"({NAME})\s*==?\s*([^=|]+)")
HEADING = re.compile(r"(conditionals?|forbidden)\s*:", re.IGNORECASE)
COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt}

Test = tuple[Parameter, str, list[Value]]  # the parameter compares so with one of the values
Condition = list[list[Test]]  # all tests of any of the lists hold
Declared = dict[str, Parameter]


def read_pcs(text: str, name: str, first_line: int = 1) -> Space:
    @contextlib.contextmanager
    def at(line: int) -> Iterator[None]:
        try:
            yield
        except (ValueError, InstawareError) as error:
            raise InstawareError(f"{name}:{line}: {error}") from None

    declared: Declared = {}
    default: Params = {}
    rules = []
    for number, line in enumerate(text.splitlines(), first_line):
        line = line.partition("#")[0].strip()
        if line.startswith("{") or CONDITION.fullmatch(line):
            rules.append((number, line))  # they may come before what they name
        elif line and not HEADING.fullmatch(line):
            with at(number):
                parameter, value = _parameter(line)
                if declared.setdefault(parameter.name, parameter) is not parameter:
                    raise ValueError(f"{parameter.name} is declared twice")
                default[parameter.name] = value
    if not declared:
        raise InstawareError(f"{name}: it declares no parameter")
    conditions, forbidden = defaultdict[str, list[Condition]](list), {}
    for number, line in rules:
        with at(number):
            if found := CONDITION.fullmatch(line):
                conditions[_named(declared, found[1]).name].append(_condition(declared, found[2]))
                _parents_first(declared, conditions)
            else:
                forbidden[number] = _forbidden(declared, line)
    parameters = _parents_first(declared, conditions)
    space = Space.of(
        parameters,
        {p.name: default[p.name] for p in parameters},
        conditions={child: partial(_hold, lines) for child, lines in conditions.items()},
        forbids=partial(_hold, [list(forbidden.values())]),
    )
    for number, tests in forbidden.items():
        if _hold([[tests]], space.complete({})):
            raise InstawareError(f"{name}:{number}: this forbids the default setting")
    return space


def _hold(conditions: list[Condition], params: Params) -> bool:
    return all(any(all(_passes(t, params) for t in ts) for ts in either) for either in conditions)


def _passes(test: Test, params: Params) -> bool:
    """No test of an inactive parameter passes."""
    parameter, relation, values = test
    if (value := params.get(parameter.name)) is None:
        return False
    if relation in "<>" and isinstance(parameter, Choice) and parameter.ordered:
        value, values = parameter.position(value), [*map(parameter.position, values)]
    return any(COMPARISONS[relation](value, other) for other in values)


def _parents_first(
    declared: Declared, conditions: dict[str, list[Condition]]
) -> tuple[Parameter, ...]:
    """Parameters of one depth are in the order of their names."""
    graph = TopologicalSorter[str](dict.fromkeys(declared, ()))
    for child, lines in conditions.items():
        graph.add(child, *(test[0].name for either in lines for tests in either for test in tests))
    try:
        graph.prepare()
    except CycleError as error:
        raise ValueError(f"{error.args[1][0]} depends on itself") from None
    names = list[str]()
    while ready := graph.get_ready():
        names += sorted(ready)
        graph.done(*ready)
    return tuple(declared[name] for name in names)


def _parameter(line: str) -> tuple[Parameter, Value]:
    """Returns it with its default."""
    if found := CHOICE.fullmatch(line):
        name, kind, listed, default = found.groups()
        words = [word.strip() for word in listed.split(",")]
        if not all(words) or len(set(words)) < len(words):
            raise ValueError(f"a value of {name} is empty or listed twice")
        values: list[Any] = words
        with contextlib.suppress(ValueError):
            if len(set(numbers := list(map(_number, words)))) == len(words):
                values = numbers
        parameter = choice(name, values, kind == "ordinal", dict(zip(values, words, strict=True)))
        return parameter, _value(parameter, default)
    if not (found := RANGE.fullmatch(line)):
        raise ValueError(f"not a parameter, a condition or a forbidden combination: {line!r}")
    name, kind, *bounds, flags = found.groups()
    whole = kind == "integer" or "i" in flags
    low, high, middle = map(_number, bounds)
    if not low <= middle <= high or (whole and any(x % 1 for x in (low, high, middle))):
        rule = "be whole numbers, in order" if whole else "be in order"
        raise ValueError(f"the lowest, default and highest value of {name} must {rule}")
    if "l" in flags and low <= 0:
        raise ValueError(f"{name} is on a log scale, so its range must be above 0")
    if low == high:
        return Choice(name, (low,)), low
    low, high, middle = map(int if whole else float, (low, high, middle))
    return Real(name, low, high, 0 if "l" in flags else None, integer=whole), middle


def _number(word: str) -> float:
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", word := word.strip()):
        raise ValueError(f"{word!r} is not a number")
    if not math.isfinite(float(word)):
        raise ValueError(f"{word} is too large")
    return int(word) if word.lstrip("+-").isdigit() else float(word)


def _value(parameter: Parameter, word: str) -> Value:
    if isinstance(parameter, Real):
        return parameter.parse(_number(word))
    for value in parameter.values:
        with contextlib.suppress(ValueError):
            if parameter.text(value) == word.strip() or value == _number(word):
                return value
    raise ValueError(f"{word.strip()!r} is not a value of {parameter.name}")


def _named(declared: Declared, name: str) -> Parameter:
    if name not in declared:
        raise ValueError(f"there is no parameter {name!r}")
    return declared[name]


def _condition(declared: Declared, text: str) -> Condition:
    def test(part: str) -> Test:
        if not (found := TEST.fullmatch(part.strip())):
            raise ValueError(f"not a condition: {part.strip()!r}")
        parent, relation = _named(declared, found[1]), found[3] or "=="
        if relation in "<>" and isinstance(parent, Choice) and not parent.ordered:
            raise ValueError(f"the values of {parent.name} have no order")
        words = [found[4]] if found[3] else found[2].split(",")
        return parent, relation, [_value(parent, word) for word in words]

    return [list(map(test, part.split("&&"))) for part in text.split("||")]


def _forbidden(declared: Declared, line: str) -> list[Test]:
    tests = []
    for part in re.split(",|&&", line[1:-1]):
        if not (line.endswith("}") and (found := EQUALITY.fullmatch(part.strip()))):
            raise ValueError(f"a forbidden combination reads {{name=value, ...}}, not {line!r}")
        parameter = _named(declared, found[1])
        tests.append((parameter, "==", [_value(parameter, found[2])]))
    return tests
