"""Shows whether the model can be trusted. With no PATH it scores the predictions made before each
stored run. On formulas it makes fresh runs, and learns nothing from them. On an ASlib folder or a
CSV of runs it cross-validates the model."""

import json
import shlex
import sys
from argparse import Namespace

from instaware.api.evaluate import BUDGET, evaluate
from instaware.cli.arguments import (
    BATCH,
    Parser,
    add_paths,
    add_shared,
    options,
    output_file,
    paths,
    warn,
)
from instaware.files.drafts import output
from instaware.files.text import counted, one_line
from instaware.report.fresh import LONGEST_RUN
from instaware.report.summary import check_folder


def add_arguments(parser: Parser) -> None:
    add_paths(parser, "*")
    parser.add_argument(
        "--out",
        metavar="FILE.html",
        type=output_file(".html", ".htm"),
        help="write a page that needs no network",
    )
    parser.add_argument(
        "--files", metavar="DIR", help="write the page, plots as SVG and PDF, and tables as CSV"
    )
    parser.add_argument(
        "--cross-validate",
        choices=["instance", "family"],
        help="score with models that never saw the instance, or any in its folder",
    )
    add_shared(
        parser,
        *BATCH,
        budget="wall-clock limit for fresh runs (default 60)",
        time=f"limit for one run (default {LONGEST_RUN:g})",
    )
    parser.set_defaults(budget=BUDGET)


def run(args: Namespace) -> int:
    if args.files is not None:
        check_folder(args.files)
    report = evaluate(
        paths(args), budget=args.budget, cross_validate=args.cross_validate, **options(args)
    )
    s = report.summary
    s["provenance"]["command"] = shlex.join(["instaware", *sys.argv[1:]])
    if (args.files is not None or args.out) and not args.quiet:
        print("drawing the plots", file=sys.stderr, flush=True)
    if args.files is not None:
        report.save(args.files)
    if args.out:
        with output(args.out) as draft:
            draft.write_text(report.html(), encoding="utf-8", errors="backslashreplace")
    if args.json:
        print(json.dumps(s))
        return 0
    for note in () if args.quiet else s["notes"]:
        warn(note)
    amount = f"{counted(s['runs'], 'run')} on {counted(s['instances'], 'instance')}"
    print(one_line(f"{s['source']}: {amount}, {s['unfinished']:.0%} unfinished"))
    print("", *map(one_line, s["verdict"]), "", sep="\n")
    for name in (
        "rmse",
        "noise_floor",
        "correlation",
        "log_score",
        "coverage",
        "rank_correlation",
        "regret",
    ):
        print(
            f"{name.replace('_', ' '):18}{'-' if s[name] is None else format(s[name], '6.2f'):>6}"
        )
    if s["methods"]:
        print(
            f"\n{'method':14}{'mean ' + ('quality' if s['objective'] == 'quality' else 'time'):>12}"
        )
    for row in s["methods"]:
        solved = f"{row['solved']:.4g} of {row['instances']} solved"
        print(f"{row['method']:14}{row['cost']:12.5g}  {solved}")
    if s["par10"]:
        print(
            "PAR-10: {chosen:,.0f}; best single {default:,.0f}; oracle {oracle:,.0f}".format(
                **s["par10"]
            )
        )
    return 0
