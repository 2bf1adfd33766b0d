"""The options that commands share, declared once."""

import argparse
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any, NoReturn

from instaware.errors import InstawareError
from instaware.files.text import one_line
from instaware.records import OBJECTIVES
lazy from instaware.portfolio.options import Options

NUMBER = re.compile(r"(-?\d{1,18})(?:e(\d)|\^(\d\d?))?")


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def parse(self, words: list[str]) -> argparse.Namespace:
        """Options and names in any order. argparse's own way to do that forgets a `--`, so the
        names after one are hidden behind a zero byte, which no argument can hold."""
        end = words.index("--") if "--" in words else len(words)
        hidden = [f"\0{word}" if word.startswith("-") else word for word in words[end + 1 :]]
        args = self.parse_intermixed_args(words[:end] + hidden)

        def shown(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(shown, value))
            return value.removeprefix("\0") if isinstance(value, str) else value

        return argparse.Namespace(**{name: shown(value) for name, value in vars(args).items()})

    def known(self) -> list[str]:
        return list(self._option_string_actions)

    def error(self, message: str) -> NoReturn:
        message = message.replace("\0", "")
        raise InstawareError(f"{message} (see `{self.prog} --help`)")


def seconds(text: str) -> float:
    if not 0 <= (value := float(text)) < math.inf:
        raise ValueError
    return value


def count(text: str) -> int:
    """Also as Kissat writes one: 1e5, or 2^10."""
    if not (found := NUMBER.fullmatch(text)):
        raise ValueError
    return int(found[1]) ** int(found[3] or 1) * 10 ** int(found[2] or 0)


def output_file(*suffixes: str) -> Callable[[str], str]:
    """Checked before the work, not after it. The suffix keeps a slip from overwriting an input."""

    def checked(path: str) -> str:
        if not path.lower().endswith(suffixes):
            raise argparse.ArgumentTypeError(f"the name must end in {' or '.join(suffixes)}")
        if not os.access(os.path.dirname(path) or ".", os.W_OK):
            raise argparse.ArgumentTypeError(f"cannot write {path!r}")
        return path

    return checked


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


def _switch(text: str, **more: Any) -> dict[str, Any]:
    return {"action": "store_true", "help": text} | more


def _value(metavar: str, kind: Any, text: str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "type": kind, "help": text} | more


SHARED = {
    "time": _value("SECONDS", seconds, "wall-clock limit for one instance, reading included"),
    "budget": _value("SECONDS", seconds, "wall-clock limit for the whole command"),
    "seed": _value("N", int, "the only source of randomness (default 0)", default=0),
    "jobs": _value("N", int, "cores to use (default 1)", default=1),
    "engine": _value(
        "NAME",
        str,
        "auto (default), or one such as saps, probsat, cadical or kissat",
        default="auto",
    ),
    "target": _value("FILE", str, "your own solver: a TOML file, or a ParamILS or SMAC scenario"),
    "objective": _value(
        "NAME", str, "a target's: runtime, or quality (lower is better)", choices=OBJECTIVES
    ),
    "cluster": _value("ADDRESS", str, "make the runs on this Dask scheduler's workers"),
    "param": _value(
        "NAME=VALUE", _assignment, "fix a parameter; the rest are chosen", action="append"
    ),
    "defaults": _switch(
        "one plain run of --engine with its published defaults (under auto SAPS, which cannot refute)"
    ),
    "max-steps": _value("N", int, "limit on local-search steps"),
    "conflicts": _value("N", count, "one CDCL run, of at most N conflicts"),
    "decisions": _value("N", count, "one CDCL run, of at most N decisions"),
    "memory": _value("MB", float, "limit for all processes together"),
    "strict": _switch("refuse a file that would get a warning"),
    "home": _value(
        "DIR", str, "where learning is kept (default: $INSTAWARE_HOME, or your data folder)"
    ),
    "no-learn": _switch("use what was learnt, write nothing", action="store_false", dest="learn"),
    "no-prior": _switch(
        "start from nothing, not the shipped prior", action="store_false", dest="prior"
    ),
    "no-holdout": _switch(
        "use every instance, and measure no gain", action="store_false", dest="hold_out"
    ),
    "relaxed": _switch("accept a file with fewer clauses than its header declares"),
    "json": _switch("one JSON object a line, and nothing else, on standard output"),
    "quiet": _switch("no comment lines"),
    "no-witness": _switch("leave out the assignment"),
}
SHORT = {
    "time": ["-t"],
    "quiet": ["-q"],
    "no-witness": ["-n"],
    "conflicts": ["-c"],
    "decisions": ["-d"],
}
MODEL = (
    "seed",
    "engine",
    "target",
    "objective",
    "param",
    "home",
    "no-learn",
    "no-prior",
    "relaxed",
    "json",
)
BATCH = ("budget", "time", *MODEL, "jobs", "cluster", "quiet")
SEARCH = (
    "time",
    *MODEL,
    "jobs",
    "defaults",
    "max-steps",
    "conflicts",
    "decisions",
    "memory",
    "strict",
    "quiet",
    "no-witness",
)


def add_shared(parser: Parser, *names: str, **own_help: str) -> None:
    for name in names:
        settings: Any = SHARED[name] | {"help": own_help.get(name, SHARED[name]["help"])}
        parser.add_argument(*SHORT.get(name, []), f"--{name}", **settings)


def add_paths(parser: Parser, count: str = "+") -> None:
    text = "a file, a folder of instances, or - for paths on standard input"
    parser.add_argument("paths", metavar="PATH", nargs=count, help=text)


def paths(args: argparse.Namespace) -> Iterator[str]:
    """Standard input is read a line at a time, as it arrives."""
    for path in args.paths:
        if path == "-":
            with open(0, encoding="utf-8-sig", errors="surrogateescape", closefd=False) as lines:
                yield from (line.removesuffix("\n") for line in lines if line.strip())
        else:
            yield path


def options(args: argparse.Namespace) -> dict[str, Any]:
    """Those of `args` that the Python API takes."""
    given = vars(args) | {"params": dict(getattr(args, "param", None) or [])}
    return {field.name: given[field.name] for field in fields(Options) if field.name in given}


def warn(note: str) -> None:
    print(f"c {one_line(note)}", file=sys.stderr, flush=True)
