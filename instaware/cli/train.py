"""Spends a budget on the runs that tell most about your instances. Interrupt it freely: what was
learnt is kept, and the next call carries on."""

import json
from argparse import Namespace
from dataclasses import asdict
from time import monotonic

from tqdm import tqdm

from instaware.cli.arguments import MODEL, Parser, add_paths, add_shared, options, paths, warn
from instaware.training import LONGEST_RUN, Training, train


def add_arguments(parser: Parser) -> None:
    add_paths(parser)
    add_shared(
        parser,
        "budget",
        "time",
        *MODEL,
        "jobs",
        "quiet",
        quiet="no progress bar",
        budget="wall-clock limit for the whole command (default 60)",
        time=f"limit for one run (default {LONGEST_RUN:g})",
    )
    parser.add_argument(
        "--no-holdout", action="store_true", help="train on every instance, and measure no gain"
    )
    parser.set_defaults(budget=60.0)


def run(args: Namespace) -> int:
    shape = "{l_bar}{bar}| {n:.0f}/{total:.0f} s{postfix}"
    with tqdm(total=args.budget, bar_format=shape, disable=args.quiet) as bar:

        def show(so_far: Training) -> None:
            bar.set_postfix_str(
                f"{so_far.runs} runs on {so_far.instances} instances", refresh=False
            )
            bar.update(min(monotonic() - args.started, args.budget) - bar.n)

        done = train(
            paths(args),
            args.budget,
            hold_out=not args.no_holdout,
            cancel=args.cancel,
            on_progress=show,
            **options(args),
        )
    for note in done.notes:
        warn(note)
    if args.json:
        print(json.dumps(asdict(done)))
        return 0
    print(f"learnt from {done.runs} runs on {done.instances} instances")
    if done.before and done.after:
        times = f"{done.before:.3g} s before, {done.after:.3g} s after"
        print(
            f"search time on {done.held_out} held-out instances: {times} ({done.before / done.after:.2f}x)"
        )
    elif not args.no_holdout:
        print("no held-out instance was solved, so the gain was not measured")
    return 0
