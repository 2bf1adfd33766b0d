"""Spends a budget on the runs that tell most about your instances. Interrupt it freely: what was
learnt is kept, and the next call carries on."""

import json
from argparse import Namespace
from dataclasses import asdict

from instaware.api.train import LONGEST_RUN, train
from instaware.cli.arguments import BATCH, Parser, add_paths, add_shared, options, paths, warn
from instaware.cli.output import progress
from instaware.files.text import counted


def add_arguments(parser: Parser) -> None:
    add_paths(parser, "*")
    add_shared(
        parser,
        *(name for name in BATCH if name != "no-learn"),
        "no-holdout",
        quiet="no progress bar",
        budget="wall-clock limit for the whole command (default 60)",
        time=f"limit for one run (default: a target's cutoff, or a thirtieth of the budget, at least {LONGEST_RUN:g})",
    )
    parser.set_defaults(budget=60.0)


def run(args: Namespace) -> int:
    with progress(args) as show:
        done = train(
            paths(args),
            args.budget,
            hold_out=args.hold_out,
            cancel=args.cancel,
            on_progress=lambda t: show(
                args.budget, f"{counted(t.runs, 'run')} on {counted(t.instances, 'instance')}"
            ),
            **options(args),
        )
    for note in done.notes:
        warn(note)
    if args.json:
        print(json.dumps(asdict(done)))
        return 0
    print(f"learnt from {counted(done.runs, 'run')} on {counted(done.instances, 'instance')}")
    if done.held_out and done.objective == "quality":
        means = f"{done.before / done.held_out:.6g} before, {done.after / done.held_out:.6g} after"
        print(f"mean quality on {counted(done.held_out, 'held-out instance')}: {means}")
    elif done.before and done.after:
        times = f"{done.before:.3g} s before, {done.after:.3g} s after"
        gain = f"{done.before / done.after:.2f}x"
        if done.interval:
            gain += "; 95%: {:.2f} to {:.2f}".format(*done.interval)
        print(f"search time on {counted(done.held_out, 'held-out instance')}: {times} ({gain})")
    elif args.hold_out:
        print("there were too few instances or seconds to measure the gain")
    return 0
