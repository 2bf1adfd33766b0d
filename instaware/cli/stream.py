"""Solves many formulas in order and learns from each. Exit status 1 if any could not be read."""

import sys
from argparse import Namespace
from collections import Counter
from time import monotonic
from typing import Any

from instaware.api.stream import stream
from instaware.cli.arguments import SEARCH, Parser, add_paths, add_shared, options, paths, warn
from instaware.cli.output import as_json, found_by
from instaware.files.text import WARNING, counted, one_line


def add_arguments(parser: Parser) -> None:
    add_paths(parser)
    add_shared(parser, *SEARCH, "budget", "cluster", quiet="no table heading and no summary")
    parser.add_argument(
        "--compare", action="store_true", help="also run the default, to measure the time saved"
    )


def run(args: Namespace) -> int:
    counts: Counter[str] = Counter()
    searching = default = ours = 0.0
    baseline: Any = "measured" if args.compare else "estimated"
    results = stream(
        paths(args),
        budget=args.budget,
        baseline=baseline if args.compare or not (args.quiet or args.defaults) else None,
        cancel=args.cancel,
        on_note=warn,
        **options(args),
    )
    for result in results:
        if args.json:
            print(as_json(result, not args.no_witness), flush=True)
        else:
            if not (counts or args.quiet):
                print(f"{'status':7} {'seconds':>8}  {'instance':32}  answered by")
            name, detail = one_line(result.instance), one_line(result.error or found_by(result))
            print(f"{result.status:7} {result.seconds:8.3f}  {name:32}  {detail}", flush=True)
        for note in result.notes if not (args.json or args.quiet) else ():
            if note.startswith(WARNING):
                warn(f"{result.instance}: {note}")
        counts[result.status] += 1
        searching += result.search_seconds
        if result.baseline_seconds is not None:
            default += result.baseline_seconds
            ours += result.seconds + result.learning_seconds
    if not args.quiet:
        tally = "".join(f", {count} {status}" for status, count in sorted(counts.items()))
        times = f"{searching:.2f} s of search, {monotonic() - args.started:.2f} s in all"
        print(f"{counted(counts.total(), 'instance')}{tally}; {times}", file=sys.stderr, flush=True)
    if args.budget is not None and monotonic() - args.started >= args.budget:
        warn("the budget ran out, so any later instances were left out")
    elif not args.cancel.left():
        warn("interrupted, so any later instances were left out")
    if default:
        whose = "Kissat's" if args.engine == "auto" and not args.target else "its"
        print(
            f"time {'saved' if default >= ours else 'lost'}, {baseline}: {abs(default - ours):.2f} s"
            f" ({ours:.2f} s with learning, against {default:.2f} s under {whose} defaults)",
            file=sys.stderr,
        )
    return int("ERROR" in counts)
