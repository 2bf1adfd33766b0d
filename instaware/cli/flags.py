"""The ways in which Kissat and CaDiCaL let an option be written."""

import re

from instaware.cli.arguments import NUMBER, Parser, count
from instaware.engines.cdcl.options import is_option
from instaware.errors import InstawareError, suggestion

LONG = re.compile(r"--(no-)?([a-z][a-z0-9]*)(?:=(.*))?", re.DOTALL)
TRUTH = {"true": 1, "false": 0}
# Ours that those solvers also take as --NAME=VALUE and --no-NAME, each with its word for "off".
SWITCHES = {
    "binary": ["--no-binary"],
    "lrat": ["--no-lrat"],
    "quiet": [],
    "statistics": [],
    "stats": [],
    "verbose": [],
}


def separated(words: list[str], parser: Parser) -> tuple[list[str], dict[str, int]]:
    """Returns the words that are ours, and the options for the solvers."""
    ours, theirs = list[str](), dict[str, int]()
    for at, word in enumerate(words):
        if word == "--":
            return ours + words[at:], theirs
        if not (found := LONG.fullmatch(word)):
            ours.append(word)
            continue
        negated, name, given = found.groups()
        if name in SWITCHES and not (negated and given is not None):
            ours += [f"--{name}"] if _value(word, negated, given) else SWITCHES[name]
        elif word.partition("=")[0] in parser.known():
            ours.append(word)
        elif is_option(name):
            theirs[name] = _value(word, negated, given)
        else:
            near = suggestion(f"--{name}", parser.known())
            parser.error(f"no option {name!r} is ours, or can be passed to Kissat or CaDiCaL{near}")
    return ours, theirs


def _value(word: str, negated: str | None, given: str | None) -> int:
    if given is None:
        return int(not negated)
    if negated or not (given in TRUTH or NUMBER.fullmatch(given)):
        raise InstawareError(f"{word}: its value must be a whole number, true or false")
    return TRUTH[given] if given in TRUTH else count(given)
