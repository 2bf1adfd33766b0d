"""Solves one DIMACS formula. Exit status: 10 satisfiable, 20 unsatisfiable, 0 unknown, 1 error.

Options of Kissat and CaDiCaL, such as --sat, --unsat, --plain, --shrink=0 or --no-chrono, are
passed to the solvers that know them, and the rest are still chosen."""

import os
import signal
import sys
import threading
from argparse import BooleanOptionalAction, Namespace
from collections import Counter
from time import monotonic

from xopen import xopen

from instaware import __version__
from instaware.api.job import Result
from instaware.api.solve import solve
from instaware.cli import STOPPING
from instaware.cli.arguments import SEARCH, Parser, add_shared, options, warn
from instaware.cli.output import StatusLine, as_json, found_by, statistics, value_lines
from instaware.cnf.sources import formula_files
from instaware.errors import InstawareError
from instaware.files.drafts import output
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
    add = parser.add_argument
    add("proof", metavar="PROOF", nargs="?", help="a file, plain or compressed, a pipe, or -")
    add_shared(parser, *SEARCH)
    add(
        "--lrat",
        action=BooleanOptionalAction,
        help="the proof's format (default: DRAT, or by its name)",
    )
    add(
        "--binary",
        action=BooleanOptionalAction,
        default=False,
        help="write the proof in binary (default: text)",
    )
    for *names, text in (
        ("-v", "--verbose", "log the progress, and what structure was sought in vain"),
        ("-s", "--statistics", "--stats", "print closing figures"),
        ("-f", "--force", "let the proof overwrite any file but the input"),
        ("--partial", "leave out the variables that occur in no clause"),
        ("--no-colors", "--no-color", "accepted; nothing is coloured"),
    ):
        add(*names, action="store_true", help=text)
    add("-w", metavar="FILE", dest="result", help="write the `s` and `v` lines there instead")
    parser.add_argument("--version", action="version", version=__version__)


def run(args: Namespace) -> int:
    printing = threading.RLock()  # notes come from the searching thread
    answered, status_line = False, StatusLine(args)
    if args.json and (args.result or args.statistics or args.proof == "-"):
        raise InstawareError("--json takes all of standard output: not with -w, -s or the proof -")
    if args.result == "-":
        args.result = None
    if args.result:
        _check_result_file(args.result, args.file, args.proof)
    comments = sys.stderr if args.proof == "-" else sys.stdout

    def comment(note: str) -> None:
        with printing:
            if args.json and answered:  # too late for the record's own notes
                warn(note)
            elif not (args.quiet or args.json) and (args.verbose or not note.startswith(DETAIL)):
                status_line.clear()
                print(f"c {one_line(note)}", file=comments, flush=True)

    def progress(text: str) -> None:
        with printing:
            if line := status_line.show(text):
                comment(line)

    def answer(result: Result) -> None:
        nonlocal answered
        verdict, status = ANSWERS[result.status]
        with printing:
            for line in _account(result):
                comment(line)
            status_line.clear()
            text = as_json(result, not args.no_witness) + "\n" if args.json else f"s {verdict}\n"
            if result.assignment is not None and not (args.json or args.no_witness):
                text += value_lines(result.assignment)
            if args.result:
                with output(args.result) as draft, xopen(draft, "wt", threads=0) as file:
                    file.write(text)
            else:
                print(text, end="", flush=True)
            for name, value in statistics(result, args.started).items() if args.statistics else ():
                print(f"c {name}: {value}", file=comments, flush=True)
            answered = True
        for number in STOPPING:  # only learning is left, and the store survives a sudden end
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: os._exit(status))

    if args.time:
        args.time = max(0, args.time - (monotonic() - args.started))
    # Scripts pass a proof's format whether or not they ask for one.
    formats = {name: getattr(args, name) for name in ("lrat", "binary") if args.proof is not None}
    try:
        result = solve(
            args.file,
            args.proof,
            force=args.force,
            partial=args.partial,
            on_answer=answer,
            on_note=comment,
            on_progress=progress,
            cancel=args.cancel,
            **formats | options(args),
        )
    except InstawareError as error:
        status_line.clear()
        if args.json:
            print(as_json(Result(args.file, "ERROR", error=str(error))), flush=True)
        raise
    return ANSWERS[result.status][1]


def _check_result_file(path: str, *others: str | None) -> None:
    if os.path.isdir(path) or not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise InstawareError(f"cannot write {path!r}")
    taken = {os.path.realpath(other) for other in others if other}
    if os.path.realpath(path) in taken or (os.path.isfile(path) and formula_files([path])):
        raise InstawareError(f"{path}: the result would overwrite a formula or the proof")


def _account(result: Result) -> list[str]:
    lines = result.output.splitlines()
    for engine, count in Counter(run.setting.engine for run in result.runs).items():
        seconds = sum(run.seconds for run in result.runs if run.setting.engine == engine)
        lines.append(f"{engine}: {counted(count, 'run')}, {seconds:.3f} s")
    if result.engine:
        lines.append(f"answered by {found_by(result)}")
    took = f"{result.search_seconds:.3f} s of search ({result.steps} local-search steps)"
    return [*lines, f"took {took}, {result.seconds:.3f} s in all"]
