"""The two things that a target can run: a command template, or a Python function."""

import os
import re
import shlex
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from time import perf_counter
from typing import Any

lazy import cloudpickle

from instaware.deadline import Deadline
from instaware.errors import InstawareError
from instaware.execution.functions import call
from instaware.execution.supervisor import Ending, Supervisor

USUAL_MEMORY = 0.8  # of the machine's
PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
SUPPLIED = ("instance", "original", "output", "seed", "cutoff", "steps", "info", "python", "params")


@dataclass(frozen=True)
class Call:
    """One use of an action."""

    values: dict[str, Any]  # of what is SUPPLIED
    params: dict[str, Any] | None  # None for a feature extractor
    texts: dict[str, str]
    folder: str
    seconds: float
    memory: float | None  # MB
    supervisor: Supervisor

    def supervised(self, job: dict[str, Any], deadline: Deadline) -> Ending:
        physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        memory = self.memory * 2**20 if self.memory else USUAL_MEMORY * physical
        limits = {"folder": self.folder, "memory": float(memory)}
        return self.supervisor.run(job | limits, self.seconds, deadline)


@dataclass(frozen=True)
class Command:
    """No shell is involved: a word stays one argument, whatever is put into it."""

    words: Sequence[str]
    param: Sequence[str] = ("--{name}={value}",)  # how `{params}` writes each parameter

    @cached_property
    def names(self) -> set[str]:
        return _names(self.words)

    def check(self, parameters: Sequence[str], conditional: Mapping[str, object]) -> None:
        if unknown := self.names - {*SUPPLIED, *parameters} | _names(self.param) - {
            "name",
            "value",
        }:
            raise InstawareError(
                f"the command has {{{min(unknown)}}}, which is no parameter; write {{{{ for a brace"
            )
        if "instance" not in self.names:
            raise InstawareError("the command has no {instance}")
        if "params" in self.names and "{params}" not in self.words:
            raise InstawareError("{params} must be a word of its own")
        for name in parameters:
            if not self.names & {name, "params"} - set(SUPPLIED[:-1]):
                raise InstawareError(f"the command does not pass {name}; add {{params}}")
            if name in conditional and f"{{{name}}}" in self.words:
                raise InstawareError(f"{name} is conditional, so pass it through {{params}}")

    def line(self, use: Call) -> list[str]:
        return self._filled(self.words, use.texts, use.values | {"python": sys.executable})

    def setting(self, texts: dict[str, str]) -> list[str]:
        """The words that hold a parameter, each with the flag before it if it stands alone."""
        words = []
        for before, word in pairwise(self.words):
            if word == "{params}" or _names([word]) - set(SUPPLIED):
                alone = word != "{params}" and PLACEHOLDER.fullmatch(word)
                words += [before, word] if alone and re.fullmatch(r"-[^{]*", before) else [word]
        return self._filled(words, texts, {})

    def _filled(
        self, words: Sequence[str], texts: dict[str, str], more: dict[str, Any]
    ) -> list[str]:
        """A word that names an inactive parameter is left out."""
        values, named, line = texts | more, self.names - set(SUPPLIED), []
        for word in words:
            if word == "{params}":
                pairs = ({"name": k, "value": text} for k, text in texts.items() if k not in named)
                line += [_filled(part, pair) for pair in pairs for part in self.param]
            elif _names([word]) <= values.keys():
                line.append(_filled(word, values))
        return line

    def shown(self, use: Call) -> str:
        return f"cd {shlex.quote(use.folder)} && {shlex.join(self.line(use))}"

    def run(self, use: Call, deadline: Deadline) -> Ending:
        return use.supervised({"words": self.line(use)}, deadline)


def _names(words: Sequence[str]) -> set[str]:
    return {m[1] for word in words for m in PLACEHOLDER.finditer(word) if m[1] is not None}


def _filled(word: str, values: Mapping[str, object]) -> str:
    return PLACEHOLDER.sub(lambda m: m[0][0] if m[1] is None else str(values[m[1]]), word)


@dataclass(frozen=True)
class Function:
    """A callable, or `FILE.py:NAME`. Unless `isolated`, nothing holds it to its limits."""

    function: Callable[..., Any] | str
    isolated: bool = True

    @property
    def file(self) -> str | None:
        return self.function.rpartition(":")[0] if isinstance(self.function, str) else None

    @property
    def name(self) -> str:
        given: Any = self.function
        return given.rpartition(":")[2] if self.file else given.__qualname__

    @cached_property
    def _pickled(self) -> bytes:
        try:
            return cloudpickle.dumps(self.function)
        except Exception as error:
            raise InstawareError(
                f"the target cannot be sent to a process of its own ({error}); "
                "pass isolated=False to run it in this one"
            ) from None

    def shown(self, use: Call) -> str:
        arguments, offered = _arguments(use)
        listed = [*map(repr, arguments), *(f"{k}={offered[k]!r}" for k in ("seed", "cutoff"))]
        return f"{getattr(self.function, '__name__', self.function)}({', '.join(listed)})"

    def run(self, use: Call, deadline: Deadline) -> Ending:
        if self.file:
            path = os.path.join(use.folder, self.file)
            code: object = (path, self.name, os.path.getmtime(path))
        elif self.isolated:
            code = self._pickled
        else:
            return self._run_here(use)
        caller = "instaware.execution.functions", "call_in_child"
        return use.supervised({"code": [code, caller], "arguments": _arguments(use)}, deadline)

    def _run_here(self, use: Call) -> Ending:
        start = perf_counter()
        try:
            returned = call(self.function, *_arguments(use))
            return Ending(0, perf_counter() - start, returned=returned)
        except Exception:
            return Ending(
                1, perf_counter() - start, stderr=traceback.format_exc().encode(errors="replace")
            )


def _arguments(use: Call) -> tuple[list[Any], dict[str, Any]]:
    offered = {name: use.values[name] for name in ("seed", "cutoff", "output", "original")}
    return [use.values["instance"], *([] if use.params is None else [use.params])], offered


Action = Command | Function


def action(given: Any, param: Any = Command.param, isolated: bool = True) -> Action:
    """From a callable, `FILE.py:NAME`, a list of words, or a line that is split as a shell would."""
    if callable(given) or (isinstance(given, str) and re.fullmatch(r"\S+\.py:\w+", given)):
        return Function(given, isolated)
    return Command(words_of(given), words_of(param))


def words_of(given: Any) -> tuple[str, ...]:
    try:
        words = shlex.split(given) if isinstance(given, str) else given
    except ValueError as error:
        raise InstawareError(f"{error}: {given}") from None
    if not (isinstance(words, list | tuple) and words and all(isinstance(w, str) for w in words)):
        raise InstawareError(f"a command is a line or a list of strings, not {given!r}")
    return tuple(words)
