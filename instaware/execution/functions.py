"""Calling a user's function, in a child process or in this one."""

import inspect
import json
from collections.abc import Hashable
from functools import lru_cache
from typing import Any


@lru_cache(16)
def _keywords(function: Any) -> set[str] | None:
    """Returns None if it takes any."""
    asked = inspect.signature(function).parameters
    return None if any(p.kind == p.VAR_KEYWORD for p in asked.values()) else set(asked)


def call(function: Any, arguments: list[Any], offered: dict[str, Any]) -> bytes:
    """Returns its result as JSON. Of `offered`, the function gets what it asks for."""
    asked = (_keywords if isinstance(function, Hashable) else _keywords.__wrapped__)(function)
    given = {name: value for name, value in offered.items() if asked is None or name in asked}
    return json.dumps(function(*arguments, **given), default=lambda array: array.tolist()).encode()


def call_in_child(function: Any, result: int, *arguments: Any) -> None:
    with open(result, "wb") as file:
        file.write(call(function, *arguments))
