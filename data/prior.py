"""The shipped prior.

python data/prior.py gather CORPUS FOLDER   lays out the training instances in FOLDER
python data/prior.py keep CORPUS HOME       saves the runs that `instaware train` made there
python data/prior.py fit                    refits instaware/prior.npz from the saved runs
"""

import argparse
import csv
import shutil
from collections import defaultdict
from pathlib import Path
from random import Random

from generators import FAMILIES, generate

from instaware.knowledge import PRIOR, Knowledge
from instaware.store.database import Store
from instaware.store.exchange import read_csv, write_csv

RUNS = Path(__file__).with_name("prior-runs.csv.xz")
PER_FAMILY = 10
CORPUS_DOMAINS = {
    "random": ("uf", "uuf", "cbs", "rti", "lran", "sat0", "unif", "jnh", "aim"),
    "colouring": ("flat", "sw", "gcp"),
    "quasigroup": ("qcp", "qwh"),
    "planning": ("blocksworld", "logistics", "hanoi"),
    "ramsey": ("ptn",),
    "circuit": ("bmc", "bf", "ssa", "comp-misc"),
    "parity": ("parity", "dubois", "pret"),
    "pigeons": ("hole",),
    "csp": ("ais", "ii"),
}


def domain(path):
    family = Path(path).parent.name
    if family in FAMILIES:
        return FAMILIES[family][0]
    return next(name for name, families in CORPUS_DOMAINS.items() if family.startswith(families))


def index_rows(corpus):
    with (corpus / "index.tsv").open() as table:
        return list(csv.DictReader(table, delimiter="\t"))


def train_split(corpus):
    return [row for row in index_rows(corpus) if row["split"] == "train"]


def gather(corpus, folder):
    families = defaultdict(list)
    for row in train_split(corpus):
        families[row["family"]].append(row["file"])
    for family, files in families.items():
        (folder / family).mkdir(parents=True, exist_ok=True)
        for file in Random(0).sample(files, min(len(files), PER_FAMILY)):
            shutil.copyfile(corpus / file, folder / file)
    generate(folder, FAMILIES, PER_FAMILY, seed=0)


def keep(corpus, home):
    episodes = list(Store(home).episodes())
    # Short runs settle satisfiable formulas more often than others; the index evens that out.
    known = {row["file"]: row["status"] for row in train_split(corpus) if row["status"] != "?"}
    for episode in episodes:  # rounded, to keep the file small
        episode.name = "/".join(Path(episode.name).parts[-2:])
        episode.status = known.get(episode.name, episode.status)
        episode.features = {name: float(f"{x:.5g}") for name, x in episode.features.items()}
        for run in episode.runs:
            run.cost, run.seconds = float(f"{run.cost:.3g}"), float(f"{run.seconds:.2g}")
            run.predicted = run.predicted_sd = None
    write_csv(episodes, RUNS)


def fit():
    Knowledge.fitted(list(read_csv(RUNS))).save(PRIOR, compact=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("step", choices=["gather", "keep", "fit"])
    parser.add_argument("paths", nargs="*", type=Path)
    args = parser.parse_args()
    {"gather": gather, "keep": keep, "fit": fit}[args.step](*args.paths)
