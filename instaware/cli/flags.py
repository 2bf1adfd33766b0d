"""The ways in which Kissat and CaDiCaL let an option be written."""

import re

from instaware.cli.arguments import NUMBER, Parser, count
from instaware.errors import InstawareError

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
        elif parser.knows(word.partition("=")[0]):
            ours.append(word)
        else:
            theirs[name] = _value(word, negated, given)
    return ours, theirs


def _value(word: str, negated: str | None, given: str | None) -> int:
    if given is None:
        return int(not negated)
    if negated or not (given in TRUTH or NUMBER.fullmatch(given)):
        raise InstawareError(
            f"{word}: no such option, or its value is no whole number, true or false"
        )
    return TRUTH[given] if given in TRUTH else count(given)
