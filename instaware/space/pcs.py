"""Both dialects of `.pcs`. ConfigSpace's own readers skip the lines that they do not understand."""

import contextlib
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import ConfigSpace as cs

from instaware.errors import InstawareError
from instaware.records import Value

NAME = r"[^\s{}\[\]|,=<>!&]+"
CHOICE = re.compile(rf"({NAME})(?:\s+(categorical|ordinal))?\s*\{{([^{{}}]*)\}}\s*\[([^\[\]]*)\]")
RANGE = re.compile(
    rf"({NAME})(?:\s+(real|integer))?\s*\[([^,\]]*),([^,\]]*)\]\s*\[([^\]]*)\]\s*(log|il?|li?|)"
)
CONDITION = re.compile(rf"({NAME})\s*\|(?!\|)(.*)")
TEST = re.compile(rf"({NAME})(?:\s+in\s*\{{([^{{}}]*)\}}|\s*(==|!=|<|>)\s*([^\s=|&]+))")
EQUALITY = re.compile(rf"({NAME})\s*==?\s*([^=|]+)")
HEADING = re.compile(r"(conditionals?|forbidden)\s*:", re.IGNORECASE)
COMPARISONS: dict[str, Any] = {
    "==": cs.EqualsCondition,
    "!=": cs.NotEqualsCondition,
    "<": cs.LessThanCondition,
    ">": cs.GreaterThanCondition,
}


def read_pcs(text: str, name: str, first_line: int = 1) -> cs.ConfigurationSpace:
    @contextlib.contextmanager
    def at(line: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # ConfigSpace's errors have no common class
            cause = " ".join(str(error).split())[:300]
            raise InstawareError(f"{name}:{line}: {cause}") from None

    space, rules = cs.ConfigurationSpace(), []
    for number, line in enumerate(text.splitlines(), first_line):
        line = line.partition("#")[0].strip()
        if line.startswith("{") or CONDITION.fullmatch(line):
            rules.append((number, line))  # they may come before what they name
        elif line and not HEADING.fullmatch(line):
            with at(number):
                space.add(_parameter(line))
    if not len(space):
        raise InstawareError(f"{name}: it declares no parameter")
    conditions = defaultdict(list)
    for number, line in rules:
        with at(number):
            if found := CONDITION.fullmatch(line):
                conditions[found[1]].append((number, _condition(space, found[1], found[2])))
    for lines in conditions.values():
        with at(lines[0][0]):
            space.add(_joined(cs.AndConjunction, [condition for _, condition in lines]))
    for number, line in rules:
        if line.startswith("{"):
            with at(number):
                space.add(_forbidden(space, line))
    return space


def _parameter(line: str) -> Any:
    if found := CHOICE.fullmatch(line):
        name, kind, listed, default = found.groups()
        words = [word.strip() for word in listed.split(",")]
        if not all(words) or len(set(words)) < len(words):
            raise ValueError(f"a value of {name} is empty or listed twice")
        values: list[Any] = words
        with contextlib.suppress(ValueError):
            if len(set(numbers := list(map(_number, words)))) == len(words):
                values = numbers
        make = cs.OrdinalHyperparameter if kind == "ordinal" else cs.CategoricalHyperparameter
        spelling = dict(zip(values, words, strict=True))
        chosen = _listed(name, spelling, default)
        return make(name, values, default_value=chosen, meta={"spelling": spelling})
    if not (found := RANGE.fullmatch(line)):
        raise ValueError(f"not a parameter, a condition or a forbidden combination: {line!r}")
    name, kind, *bounds, flags = found.groups()
    low, high, middle = map(_number, bounds)
    whole = kind == "integer" or "i" in flags
    if not low <= middle <= high or (whole and any(x % 1 for x in (low, high, middle))):
        rule = "be whole numbers, in order" if whole else "be in order"
        raise ValueError(f"the lowest, default and highest value of {name} must {rule}")
    if "l" in flags and low <= 0:
        raise ValueError(f"{name} is on a log scale, so its range must be above 0")
    if low == high:
        return cs.Constant(name, low)
    if whole:
        return cs.Integer(name, (int(low), int(high)), default=int(middle), log="l" in flags)
    return cs.Float(name, (low, high), default=middle, log="l" in flags)


def _number(word: str) -> float:
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", word := word.strip()):
        raise ValueError(f"{word!r} is not a number")
    if not math.isfinite(float(word)):
        raise ValueError(f"{word} is too large")
    return int(word) if word.lstrip("+-").isdigit() else float(word)


def _listed(name: str, spelling: dict[Value, str], word: str) -> Value:
    for value, spelt in spelling.items():
        with contextlib.suppress(ValueError):
            if spelt == word.strip() or value == _number(word):
                return value
    raise ValueError(f"{word.strip()!r} is not a value of {name}")


def _value(parameter: Any, word: str) -> Value:
    if parameter.meta:
        return _listed(parameter.name, parameter.meta["spelling"], word)
    return _number(word)


def _named(space: cs.ConfigurationSpace, name: str) -> Any:
    if name not in space:
        raise ValueError(f"there is no parameter {name!r}")
    return space[name]


def _joined(conjunction: Any, parts: list[Any]) -> Any:
    return conjunction(*parts) if len(parts) > 1 else parts[0]


def _condition(space: cs.ConfigurationSpace, child: str, text: str) -> Any:
    def test(part: str) -> Any:
        if not (found := TEST.fullmatch(part.strip())):
            raise ValueError(f"not a condition: {part.strip()!r}")
        both = _named(space, child), _named(space, found[1])
        if found[3] == "!=" and both[1].meta:  # ConfigSpace's own mistakes an inactive parent
            others = both[1].meta["spelling"].keys() - {_value(both[1], found[4])}
            return cs.InCondition(*both, sorted(others))
        if found[3]:
            return COMPARISONS[found[3]](*both, _value(both[1], found[4]))
        return cs.InCondition(*both, [_value(both[1], word) for word in found[2].split(",")])

    either = [list(map(test, part.split("&&"))) for part in text.split("||")]
    return _joined(cs.OrConjunction, [_joined(cs.AndConjunction, tests) for tests in either])


def _forbidden(space: cs.ConfigurationSpace, line: str) -> Any:
    clauses = []
    for part in re.split(",|&&", line[1:-1]):
        if not (line.endswith("}") and (found := EQUALITY.fullmatch(part.strip()))):
            raise ValueError(f"a forbidden combination reads {{name=value, ...}}, not {line!r}")
        parameter = _named(space, found[1])
        clauses.append(cs.ForbiddenEqualsClause(parameter, _value(parameter, found[2])))
    return _joined(cs.ForbiddenAndConjunction, clauses)
