"""Prints a CSV table of features, a row an instance. An empty cell is a group that ran out of time."""

import csv
import json
import sys
from argparse import Namespace

from instaware.api.features import extract_features
from instaware.cli.arguments import Parser, add_paths, add_shared, paths
from instaware.cnf.sources import expand, name_of
from instaware.errors import InstawareError
from instaware.files.table import as_text
from instaware.files.text import one_line


def add_arguments(parser: Parser) -> None:
    add_paths(parser)
    add_shared(parser, "time", "seed", "relaxed", "json")


def run(args: Namespace) -> int:
    names, status = list(extract_features([])), 0
    table = csv.writer(sys.stdout, lineterminator="\n")
    if not args.json:
        table.writerow(["instance", *names])
    for path in map(name_of, expand(paths(args))):
        try:
            features = extract_features(path, seed=args.seed, time=args.time, relaxed=args.relaxed)
        except InstawareError as error:
            print(f"instaware: error: {one_line(str(error))}", file=sys.stderr, flush=True)
            status = 1
            continue
        if args.json:
            print(json.dumps({"instance": path} | {name: features.get(name) for name in names}))
        else:
            table.writerow(
                [as_text(path), *(f"{features[n]:.8g}" if n in features else "" for n in names)]
            )
        sys.stdout.flush()
    return status
