"""Predicts how long a formula will take and shows the plan, without solving it."""

import json
from argparse import Namespace
from dataclasses import asdict

from instaware.api.predict import HORIZON, predict
from instaware.cli.arguments import MODEL, Parser, add_shared, options, output_file, warn
from instaware.engines.scenario import Scenario
from instaware.records import Setting


def add_arguments(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="a DIMACS file, or - for standard input")
    parser.add_argument(
        "--plot",
        metavar="FILE.png",
        type=output_file(".png", ".svg", ".pdf"),
        help="draw SAPS's predicted time over alpha and rho",
    )
    add_shared(
        parser,
        "time",
        *MODEL,
        "defaults",
        time=f"the limit to plan for (default {HORIZON:g})",
        defaults="predict for the engine's published defaults",
    )


def run(args: Namespace) -> int:
    p = predict(args.file, plot=args.plot, **options(args))
    describe = Scenario().describe
    for note in p.notes:
        warn(note)
    if args.json:
        print(json.dumps(asdict(p)))
    elif p.engine == "propagation":
        print("unit propagation decides this formula: no search is needed")
    else:
        print(f"best setting   {describe(Setting(p.engine, p.params))}")
        print(
            f"expected time  {p.expected_seconds:.2g} s on average, {10**p.log10_seconds:.2g} s typically"
            f" (90% of runs: {p.interval[0]:.2g} to {p.interval[1]:.2g} s)"
        )
        if p.satisfiable is not None:
            print(f"satisfiable    {p.satisfiable:.0%} likely")
        print(f"answer         {min(p.chance, 0.99):.0%} likely within {p.time:g} s")
        print(
            f"familiar       {'no: unlike anything seen, so trust this less' if p.unfamiliar else 'yes'}"
        )
        for found in p.structure:
            print(f"structure      {found}")
        print("plan           at most   chance  setting")
        for share in p.plan:
            print(
                f"{share.seconds:20.3f} s {share.chance:8.1%}  {describe(Setting(share.engine, share.params))}"
            )
    return 0
