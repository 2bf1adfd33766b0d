"""Predicts how long a formula will take and shows the plan, without solving it."""

import json
from argparse import Namespace
from dataclasses import asdict

from instaware.api.predict import HORIZON, predict
from instaware.cli.arguments import MODEL, Parser, add_shared, options, output_file, warn
from instaware.engines.scenario import Scenario
from instaware.files.text import counted, one_line
from instaware.portfolio.explaining import Evidence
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
        print(json.dumps({k: value if value == value else None for k, value in asdict(p).items()}))
    elif p.engine == "propagation":
        print("unit propagation decides this formula: no search is needed")
    else:
        print(f"best setting   {describe(Setting(p.engine, p.params))}")
        if p.quality is not None:
            print(
                "quality        {:.6g} typically (90% of runs: {:.6g} to {:.6g})".format(
                    p.quality, *p.interval
                )
            )
        else:
            print(
                f"expected time  {p.expected_seconds:.2g} s on average, {10**p.log10_seconds:.2g} s typically"
                f" (90% of runs: {p.interval[0]:.2g} to {p.interval[1]:.2g} s)"
            )
        if p.satisfiable is not None:
            print(f"satisfiable    {p.satisfiable:.0%} likely")
        if p.plan:
            print(f"answer         {min(p.chance, 0.99):.0%} likely within {p.time:g} s")
        print(
            f"familiar       {'no: unlike anything seen, so trust this less' if p.unfamiliar else 'yes'}"
        )
        for found in p.structure:
            print(f"structure      {found}")
        for e in p.effects:
            what = "takes {:.2f} times as long" if p.quality is None else "adds {:.3g}"
            change = f"{what} (90%: {{:.3g}} to {{:.3g}})".format(e.change, *e.interval)
            print(one_line(f"matters        {e.name}={e.instead} for {e.value} {change}"))
        if p.evidence:
            print(f"evidence       {_grounds(p.evidence)}")
        if p.plan:
            print("plan           at most   chance  setting")
        for share in p.plan:
            print(
                f"{share.seconds:20.3f} s {share.chance:8.1%}  {describe(Setting(share.engine, share.params))}"
            )
    return 0


def _grounds(e: Evidence) -> str:
    similar = f"{counted(e.similar_runs, 'run')} on {counted(e.similar_instances, 'similar one')}"
    nearest = f" ({one_line(', '.join(e.nearest))})" if e.nearest else ""
    return (
        f"{counted(e.own_runs, 'run')} on this instance; {similar} of yours{nearest};"
        f" {counted(e.shipped_instances, 'similar instance')} in the shipped prior"
    )
