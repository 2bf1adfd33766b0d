"""What has been learnt: show a summary, export or import runs as CSV, or reset it all."""

import json
import os
import sys
from argparse import Namespace

from instaware.cli.arguments import Parser, add_shared
from instaware.errors import InstawareError
from instaware.files.text import counted, one_line
from instaware.portfolio.options import Options
from instaware.store.database import Store
from instaware.store.exchange import write_csv, write_rows
lazy from instaware.api.store import import_runs, shareable


def add_arguments(parser: Parser) -> None:
    parser.add_argument("action", choices=["show", "export", "import", "reset"])
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="*",
        help="CSV to write or read (default: standard output or input)",
    )
    parser.add_argument("-y", "--yes", action="store_true", help="reset without asking")
    parser.add_argument(
        "--family", metavar="DIR", help="export only the instances in this folder, without names"
    )
    add_shared(
        parser,
        "home",
        "json",
        "target",
        "objective",
        target="export only this solver's runs, without names; or import such runs as its",
    )


def run(args: Namespace) -> int:
    if len(args.files) > {"export": 1, "import": len(args.files)}.get(args.action, 0):
        raise InstawareError(f"too many files for `store {args.action}`")
    for name, actions in (
        ("family", ["export"]),
        ("target", ["export", "import"]),
        ("objective", ["export", "import"]),
    ):
        if getattr(args, name) is not None and args.action not in actions:
            raise InstawareError(f"--{name} does not apply to `store {args.action}`")
    action = {"show": _show, "export": _export, "import": _import, "reset": _reset}[args.action]
    return action(Store(args.home), args) or 0


def _options(args: Namespace) -> Options:
    return Options(home=args.home, target=args.target, objective=args.objective)


def _show(store: Store, args: Namespace) -> None:
    summary = store.summary()
    if args.json:
        print(json.dumps(summary))
        return
    print(f"{one_line(summary['path'])} (format {summary['format']})")
    print(f"{counted(summary['runs'], 'run')} on {counted(summary['instances'], 'instance')}")
    for name, e in summary["engines"].items():
        counts = f"{e['runs']:9} runs {e['finished']:9} finished {e['failed']:6} failed"
        print(f"  {one_line(name):8} {counts} {e['seconds']:12.2f} s")


def _export(store: Store, args: Namespace) -> None:
    empty, episodes = not store.last(), store.episodes()
    if args.target or args.objective or args.family is not None:
        episodes = iter(list(shareable(store, _options(args), args.family)))
    if args.files in ([], ["-"]):
        if args.json:
            raise InstawareError("--json needs a FILE to export to, since the runs are CSV")
        write_rows(episodes, sys.stdout)
    elif os.path.isfile(args.files[0]) and (empty or ".csv" not in args.files[0].lower()):
        cause = "the store is empty" if empty else "its name has no .csv"
        raise InstawareError(f"not overwriting {args.files[0]}: {cause}")
    else:
        runs = write_csv(episodes, args.files[0])
        text = json.dumps({"runs": runs}) if args.json else f"exported {counted(runs, 'run')}"
        # A pipe that is named as the file may be standard output itself.
        print(text, file=sys.stdout if os.path.isfile(args.files[0]) else sys.stderr, flush=True)


def _import(store: Store, args: Namespace) -> None:
    files = args.files or ["-"]
    for file, (added, known) in zip(files, import_runs(files, _options(args)), strict=True):
        text = f"{one_line(file)}: imported {counted(added, 'run')}; {known} were already there"
        print(json.dumps({"file": file, "added": added, "known": known}) if args.json else text)


def _reset(store: Store, args: Namespace) -> None:
    if not args.yes:
        print(
            f"Delete all that was learnt in {one_line(str(store.folder))}? [y/N] ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InstawareError("nothing was deleted; answer y, or pass --yes")
    store.reset()
    print(json.dumps({"reset": True}) if args.json else "the store is empty")
