"""Solves one DIMACS formula. Exit status: 10 satisfiable, 20 unsatisfiable, 0 unknown, 1 error."""

import os
import signal
import threading
from argparse import Namespace
from collections import Counter
from time import monotonic

from instaware import __version__
from instaware.api.solve import Result, solve
from instaware.cli import STOPPING
from instaware.cli.arguments import SEARCH, Parser, add_shared, options, warn
from instaware.cli.output import as_json, found_by, value_lines
from instaware.errors import InstawareError
from instaware.files.text import DETAIL, counted, one_line

ANSWERS = {
    "SAT": ("SATISFIABLE", 10),
    "UNSAT": ("UNSATISFIABLE", 20),
    "UNKNOWN": ("UNKNOWN", 0),
    "SUCCESS": ("SUCCESS", 0),
}


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        nargs="?",
        default="-",
        help="plain, gz, bz2 or xz; - or nothing reads standard input",
    )
    parser.add_argument("proof", metavar="PROOF", nargs="?", help="where to write a DRAT proof")
    add_shared(parser, *SEARCH)
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="also say what structure was sought in vain"
    )
    parser.add_argument("--no-binary", action="store_true", help="accepted; proofs are always text")
    parser.add_argument("--version", action="version", version=__version__)


def run(args: Namespace) -> int:
    printing = threading.RLock()  # notes come from the searching thread
    answered = False

    def comment(note: str) -> None:
        with printing:
            if args.json and answered:  # too late for the record's own notes
                warn(note)
            elif not (args.quiet or args.json) and (args.verbose or not note.startswith(DETAIL)):
                print(f"c {one_line(note)}", flush=True)

    def answer(result: Result) -> None:
        nonlocal answered
        verdict, status = ANSWERS[result.status]
        with printing:
            for line in _account(result):
                comment(line)
            print(as_json(result, not args.no_witness) if args.json else f"s {verdict}")
            if result.assignment is not None and not (args.json or args.no_witness):
                print(value_lines(result.assignment), end="")
            print(end="", flush=True)
            answered = True
        for number in STOPPING:  # only the store is left, and it survives a sudden end
            signal.signal(number, lambda *_: os._exit(status))

    if args.time:
        args.time = max(0, args.time - (monotonic() - args.started))
    try:
        result = solve(
            args.file,
            args.proof,
            on_answer=answer,
            on_note=comment,
            cancel=args.cancel,
            **options(args),
        )
    except InstawareError as error:
        if args.json:
            print(as_json(Result(args.file, "ERROR", error=str(error))), flush=True)
        raise
    return ANSWERS[result.status][1]


def _account(result: Result) -> list[str]:
    lines = result.output.splitlines()
    for engine, count in Counter(run.setting.engine for run in result.runs).items():
        seconds = sum(run.seconds for run in result.runs if run.setting.engine == engine)
        lines.append(f"{engine}: {counted(count, 'run')}, {seconds:.3f} s")
    if result.engine:
        lines.append(f"answered by {found_by(result)}")
    took = f"{result.search_seconds:.3f} s of search ({result.steps} local-search steps)"
    return [*lines, f"took {took}, {result.seconds:.3f} s in all"]
