"""ParamILS and SMAC scenario files, and their lists of instances."""

import csv
import math
import os
import re
import shlex
from collections import defaultdict
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from instaware.errors import InstawareError
from instaware.files.text import read_text

WRAPPER = ("{instance}", "{info}", "{cutoff}", "{steps}", "{seed}", "{params}")
# Keys are compared without their underscores and hyphens.
ALIASES = {
    "algo": "algo algoexec ta",
    "space": "paramfile pcsfile pcsfn",
    "folder": "execdir algoexecdir",
    "cutoff": "cutofftime cutoff targetruncputimelimit algocutofftime",
    "steps": "cutofflength algocutofflength",
    "memory": "memorylimit",
    "budget": "wallclocklimit runtimelimit",
    "cpu_budget": "tunertimeout cputimelimit",
    "run_budget": "runcountlimit numrunslimit totalnumrunslimit tarunlimit",
    "deterministic": "deterministic algodeterministic",
    "objective": "runobj runobjective",
    "overall": "overallobj intrainstanceobj intraobj",
    "across": "interinstanceobj interobj",
    "train": "instancefile instances traininstfn instanceseedfile",
    "test": "testinstancefile testinstances testinstfn testinstanceseedfile",
    "features": "featurefile instancefeaturefile featurefn",
    # Where a configurator keeps its own logs, of which instaware has none.
    "logs": "outdir outputdir outputdirectory rungroup",
}
KEYS = {alias: key for key, aliases in ALIASES.items() for alias in aliases.split()}
LIMITS = ("cutoff", "memory", "budget", "cpu_budget", "run_budget", "steps")
UNLIMITED = 2**31 - 1
FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def read_scenario(text: str, file: Path) -> dict[str, Any]:
    """Returns the keywords of a `Target`. A key that would have no effect is refused."""
    given, spelt, unknown = dict[str, str](), dict[str, str](), list[tuple[int, str]]()
    for number, line in enumerate(text.splitlines(), 1):
        if line := re.sub(r"(^|\s)#.*", "", line).strip():
            if not (found := re.fullmatch(r"([\w-]+)\s*(?:=|:|\s)\s*(.*)", line)):
                raise InstawareError(f"{file}:{number}: expected `key = value`, not {line!r}")
            if not (key := KEYS.get(_plain(found[1]))):
                unknown.append((number, found[1]))
            elif found[2]:
                given[key], spelt[key] = found[2], found[1]
    for number, name in unknown:
        if get_close_matches(_plain(name), KEYS, cutoff=0.9):
            raise InstawareError(f"{file}:{number}: `{name}` looks misspelt")
        if {"algo", "space"} <= given.keys():
            raise InstawareError(f"{file}:{number}: `{name}` is not supported; remove that line")
    if not {"algo", "space"} <= given.keys():
        raise InstawareError(
            f"{file}: a target is a .toml file, or a scenario with `algo` and `paramfile`"
        )

    def checked(key: str, pattern: str, default: str, expected: str) -> re.Match[str]:
        if not (found := re.fullmatch(pattern, given.get(key, default).lower())):
            raise InstawareError(f"{file}: {spelt[key]} is {given[key]}, and must be {expected}")
        return found

    objective = checked("objective", "runtime|quality", "runtime", "runtime or quality")
    checked("across", "mean", "mean", "mean")
    penalty = checked("overall", r"(?:mean|par)([1-9]\d*)?", "mean10", "mean, or one like mean10")
    deterministic = checked("deterministic", "|".join(FLAGS), "0", "true or false")
    limits: dict[str, Any] = {}
    for key in LIMITS:
        limit = checked(
            key, r"max|inf|\+?(?=[\d.]*[1-9])(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", "max", "above 0"
        )
        value = math.inf if limit[0] == "max" else float(limit[0])
        limits[key] = value if value < UNLIMITED else None

    # Paths are relative to wherever the configurator was started, which the file does not say.
    roots = (Path.cwd(), *file.parents)
    root = next((root for root in roots if (root / given["space"]).is_file()), file.parent)
    if not (folder := Path(os.path.normpath(root / given.get("folder", ".")))).is_dir():
        raise InstawareError(f"{file}: execdir {folder} is not a folder")
    try:
        words = [re.sub(r"[{}]", r"\g<0>\g<0>", word) for word in shlex.split(given["algo"])]
    except ValueError as error:
        raise InstawareError(f"{file}: {error}") from None
    lists = {key: root / given[key] for key in ("train", "test") if key in given}
    logs = [f"{spelt['logs']} has no effect: runs go to the store"] if "logs" in given else []
    seeds = defaultdict[str, list[int]](list)
    return {
        **limits,
        **{key: _instances(path, seeds, root, folder) for key, path in lists.items()},
        "run": [*words, *WRAPPER],
        "param": "-{name} {value}",
        "reply": "wrapper",
        "objective": objective[0],
        "space": root / given["space"],
        "folder": str(folder),
        "steps": int(limits["steps"] or UNLIMITED),
        "deterministic": FLAGS[deterministic[0]],
        "penalty": float(penalty[1] or 1),
        "features": root / given["features"] if "features" in given else None,
        "seeds": dict(seeds),
        "notes": [f"there is no {path}" for path in lists.values() if not path.exists()] + logs,
    }


def _plain(key: str) -> str:
    return re.sub("[-_]", "", key.lower())


def _instances(file: Path, seeds: dict[str, list[int]], *roots: Path) -> dict[str, str]:
    """Returns each instance with its INFO, and adds any seeds that it is listed with to `seeds`.

    A line is NAME, SEED NAME, NAME INFO or SEED NAME INFO. A folder stands for its files.
    """

    def located(name: str) -> str | None:
        paths = (os.path.normpath(root / name) for root in (*roots, file.parent))
        return next(filter(os.path.exists, paths), None)

    if file.is_dir():
        return {os.path.normpath(file): "0"}
    lines = read_text(file).splitlines() if file.exists() else []
    # A whole line may be a name with spaces or commas.
    rows = [
        [line] if located(line) else _cells(line) for line in filter(None, map(str.strip, lines))
    ]
    rows = list(filter(None, rows))
    seeded = all(len(row) > 1 and re.fullmatch(r"-?\d{1,18}", row[0]) for row in rows)
    seeded = seeded and not all(located(row[0]) and not located(row[1]) for row in rows)
    listed = {}
    for row in rows:
        name, *info = row[1:] if seeded else row
        name = located(name) or name
        listed[name] = " ".join(info) or "0"
        if seeded:
            seeds[name].append(int(row[0]))
    return listed


def _cells(line: str) -> list[str]:
    """Cells are parted by whichever of a comma and a space ends the first of them."""
    line = line.replace("\t", " ")
    delimiter = "," if re.match(r'("[^"]*"|[^ ,]*) *,', line) else " "
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells if cell.strip()]
