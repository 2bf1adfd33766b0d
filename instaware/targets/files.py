"""Reading a target from its TOML file, or from a ParamILS or SMAC scenario file."""

import math
import os
import re
import shlex
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from instaware.errors import InstawareError
from instaware.space.pcs import read_pcs
from instaware.targets.actions import Function
from instaware.targets.target import Stage, Target
from instaware.text import read_text

NUMBER, WORDS = int | float, str | list
KEYS: dict[str, Any] = {
    "command": WORDS, "param": WORDS, "space": str, "reply": str, "features": WORDS, "name": str,
    "cutoff": NUMBER, "memory": NUMBER, "cache": NUMBER, "instances": str, "files": list,
    "deterministic": bool, "before": list,
}  # fmt: skip
WRAPPER = ("{instance}", "{info}", "{cutoff}", "{steps}", "{seed}", "{params}")
# A scenario's keys, without their underscores and hyphens.
ALIASES = {
    "algo": ("algo", "algoexec", "ta"),
    "space": ("paramfile", "pcsfile", "pcsfn"),
    "folder": ("execdir", "algoexecdir"),
    "cutoff": ("cutofftime", "cutoff", "targetruncputimelimit", "algocutofftime"),
    "steps": ("cutofflength",),
    "memory": ("memorylimit",),
    "budget": ("wallclocklimit", "tunertimeout", "cputimelimit"),
    "deterministic": ("deterministic", "algodeterministic"),
    "objective": ("runobj", "runobjective"),
    "overall": ("overallobj", "intrainstanceobj"),
    "train": ("instancefile", "instances", "traininstfn"),
    "test": ("testinstancefile", "testinstances", "testinstfn"),
    "features": ("featurefile", "instancefeaturefile", "featurefn"),
}


KNOWN = [name for names in ALIASES.values() for name in names]


def read_target(path: Any) -> Target:
    if isinstance(path, Target):
        return path
    if not isinstance(path, str | os.PathLike):
        raise InstawareError("a target is a file, or `instaware.Target(callable, space)`")
    text, file = read_text(path), Path(path).absolute()
    settings = _toml(text, file) if file.suffix.lower() == ".toml" else _scenario(text, file)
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


def _scenario(text: str, file: Path) -> dict[str, Any]:
    """Keys that only steer ParamILS's or SMAC's own search are passed over."""
    given = {}
    for number, line in enumerate(text.splitlines(), 1):
        if line := re.sub(r"(^|\s)#.*", "", line).strip():
            if not (found := re.fullmatch(r"([\w-]+)\s*(?:=|:|\s)\s*(.*)", line)):
                raise InstawareError(f"{file}:{number}: expected `key = value`, not {line!r}")
            given[key := re.sub("[-_]", "", found[1].lower())] = found[2]
            if key not in KNOWN and get_close_matches(key, KNOWN, cutoff=0.94):
                raise InstawareError(f"{file}:{number}: `{found[1]}` looks misspelt")
    s = {
        key: given[name]
        for key, names in ALIASES.items()
        for name in names[::-1]
        if given.get(name)
    }
    if not {"algo", "space"} <= s.keys():
        raise InstawareError(
            f"{file}: a target is a .toml file, or a scenario with `algo` and `paramfile`"
        )
    if s.get("objective", "runtime").lower() != "runtime":
        raise InstawareError(f"{file}: run_obj is {s['objective']}, and only runtime is supported")
    # Paths are relative to wherever the configurator was started, which the file does not say.
    roots = (Path.cwd(), *file.parents)
    root = next((root for root in roots if (root / s["space"]).is_file()), file.parent)
    if not (folder := Path(os.path.normpath(root / s.get("folder", ".")))).is_dir():
        raise InstawareError(f"{file}: execdir {folder} is not a folder")
    try:
        words = [re.sub(r"[{}]", r"\g<0>\g<0>", word) for word in shlex.split(s["algo"])]
        limits = {key: _limit(s.get(key)) for key in ("cutoff", "memory", "budget", "steps")}
    except ValueError as error:
        raise InstawareError(f"{file}: {error}") from None
    mean = re.fullmatch(r"(?i)(?:mean|par)(\d*)", s.get("overall", ""))
    return {
        **limits,
        "run": [*words, *WRAPPER],
        "param": "-{name} {value}",
        "reply": "wrapper",
        "space": root / s["space"],
        "folder": str(folder),
        "steps": int(limits["steps"] or Target.steps),
        "deterministic": s.get("deterministic", "").lower() in ("1", "true"),
        "penalty": float(mean[1] or 1) if mean else None,
        "features": root / s["features"] if "features" in s else None,
        "unread": [
            str(root / s[k]) for k in ("train", "test") if k in s and not (root / s[k]).exists()
        ],
        **{key: _instances(root / s[key], root, folder) for key in ("train", "test") if key in s},
    }


def _limit(text: str | None) -> float | None:
    value = math.inf if text is None or text.lower() == "max" else float(text)
    return value if 0 < value < 2**31 - 1 else None


def _instances(file: Path, *roots: Path) -> dict[str, str]:
    """An instance a line, and after it anything that the wrapper is to get as INFO."""
    listed = {}
    for line in read_text(file).splitlines() if file.exists() else []:
        if not (line := line.strip()):
            continue
        whole = any(os.path.exists(root / line) for root in roots)  # a name with spaces
        name, info = (line, "") if whole else re.findall(r'^("[^"]*"|\S+)\s*(.*)', line)[0]
        name = name.strip('"')
        paths = (os.path.normpath(root / name) for root in (*roots, file.parent))
        listed[next(filter(os.path.exists, paths), name)] = info or "0"
    return listed
