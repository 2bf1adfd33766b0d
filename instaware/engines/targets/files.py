"""Reading a target from its TOML file, or from a ParamILS or SMAC scenario file."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from instaware.engines.targets.actions import Function
from instaware.engines.targets.scenario_file import read_scenario
from instaware.engines.targets.target import Stage, Target
from instaware.errors import InstawareError
from instaware.files.text import read_text
from instaware.space.pcs import read_pcs

NUMBER, WORDS = int | float, str | list
KEYS: dict[str, Any] = {
    "command": WORDS, "param": WORDS, "space": str, "reply": str, "features": WORDS, "name": str,
    "cutoff": NUMBER, "memory": NUMBER, "cache": NUMBER, "instances": str, "files": list,
    "deterministic": bool, "before": list, "defaults": dict, "objective": str,
}  # fmt: skip


def read_target(path: Any, objective: str | None = None) -> Target:
    """`objective` replaces the file's own."""
    if isinstance(path, Target):
        if objective not in (None, path.objective):
            raise InstawareError("give the objective to `Target` itself")
        return path
    if not isinstance(path, str | os.PathLike):
        raise InstawareError("a target is a file, or `instaware.Target(callable, space)`")
    text, file = read_text(path), Path(path).absolute()
    settings = _toml(text, file) if file.suffix.lower() == ".toml" else read_scenario(text, file)
    if objective:
        settings["objective"] = objective
    try:
        target = Target(**settings)
    except InstawareError as error:
        named = re.match(r"\S*/.*?:", str(error))  # it is about another file, and says so
        raise InstawareError(str(error) if named else f"{path}: {error}") from None
    for step in target.actions:
        if (
            isinstance(step, Function)
            and step.file
            and not Path(target.folder, step.file).is_file()
        ):
            raise InstawareError(f"{path}: there is no file for {step.function}")
    return target


def _toml(text: str, file: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InstawareError(f"{file}: {error}") from None
    _check(settings, KEYS, ("command", "space"), file)
    for stage in settings.get("before", []):
        _check(stage, {"command": WORDS, "parameters": list}, ("command",), file)
    if "defaults" in settings:
        _check(
            settings["defaults"], {"command": WORDS, "pattern": str}, ("command", "pattern"), file
        )
    if "\n" in (space := settings["space"]):
        opening = re.search(r"(?m)^\s*space\s*=\s*\S{3}\n?", text)
        first = text.count("\n", 0, opening.end() if opening else 0) + 1
        settings["space"] = read_pcs(space, str(file), first)
    stages = [Stage(s["command"], s.get("parameters", ())) for s in settings.pop("before", [])]
    return {"run": settings.pop("command"), "folder": str(file.parent), "before": stages} | settings


def _check(table: Any, kinds: dict[str, Any], needed: tuple[str, ...], file: Path) -> None:
    for key, value in table.items() if isinstance(table, dict) else ():
        if key not in kinds:
            raise InstawareError(f"{file}: no key `{key}`; there are {', '.join(kinds)}")
        if not isinstance(value, kinds[key]):
            raise InstawareError(f"{file}: `{key}` cannot be {value!r}")
    if missing := [key for key in needed if not isinstance(table, dict) or key not in table]:
        raise InstawareError(f"{file}: `{missing[0]}` is missing")
