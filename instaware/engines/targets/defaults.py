"""A solver's defaults as it prints them itself, since they change between its releases."""

import re
import subprocess
from typing import Any

from instaware.engines.targets.actions import words_of
from instaware.errors import InstawareError
from instaware.records import Value
from instaware.space import Space
from instaware.space.parameters import Parameter

SECONDS = 10
SWITCHES = {"true": "1", "false": "0"}


def with_installed_defaults(space: Space, folder: str, command: Any, pattern: str) -> Space:
    """`pattern` finds the default of `{name}` in what `command` prints, as its first group. A
    parameter that is not found there keeps the default that the space gives it."""
    words, default = words_of(command), dict(space.default)
    try:
        done = subprocess.run(
            words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=SECONDS
        )
        text = (done.stdout + done.stderr).decode(errors="replace")
        for p in space.parameters:
            if found := re.search(pattern.replace("{name}", re.escape(p.name)), text, re.M):
                default[p.name] = _value(p, found[1])
    except OSError as error:
        raise InstawareError(f"cannot run {words[0]}: {error.strerror}") from None
    except (subprocess.TimeoutExpired, re.error, IndexError, InstawareError) as error:
        raise InstawareError(f"the defaults that {words[0]} prints: {error}") from None
    return Space.of(space.parameters, default, conditions=space.conditions, forbids=space.forbids)


def _value(parameter: Parameter, word: str) -> Value:
    try:
        return parameter.parse(word)
    except InstawareError:
        return parameter.parse(SWITCHES.get(word, word))
