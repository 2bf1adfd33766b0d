"""Streams of one family against the better of Kissat and CaDiCaL, in three orders, from an empty
home and a prior without the family's fold of domains. An instance's time runs from the answer
before it, so start-up, learning and exploration count. A time-out at 20 s counts 40.

corpus: six real families. tools: sixty formulas from each of Yosys, MiniZinc and CPMpy.
"""

import json
import subprocess
import tempfile
import time
from functools import partial
from random import Random

import numpy as np
from common import INSTAWARE, Parser, Results, geometric_mean, package_without, plain_copy, using
from peers import run_peer

import tools
from domains import fold
from generators import write

LIMIT, LENGTH = 20, 60
PEERS = "cadical", "kissat"
FAMILIES = "bioinfo daimler-config edge-matching factoring-sat03 qpr-bmp280 sort-miter"
TOOLS = {
    "yosys-queue": partial(tools.queue_check, steps=(9, 12)),
    "minizinc-job-shop": tools.job_shop,
    "cpmpy-bin-packing": tools.bin_packing,
}


def family_files(args, name):
    if name not in TOOLS:
        return [plain_copy(file, args.out) for file in sorted((args.corpus / name).iterdir())]
    paths = (args.out / "plain" / name / f"{name}-{number}.cnf" for number in range(LENGTH))
    return [write(path, TOOLS[name], f"stream {path.stem}") for path in paths]


def penalised(run):
    return run["seconds"] + LIMIT * (run["status"] == "UNKNOWN")


def streamed(files, package, *flags):
    with tempfile.TemporaryDirectory() as home:
        command = [INSTAWARE, "stream", *files, f"-t{LIMIT}", "--json", "-nq", f"--home={home}"]
        runs, before = [], time.perf_counter()
        with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, env=using(package)) as p:
            for record in map(json.loads, p.stdout):
                seconds, before = (now := time.perf_counter()) - before, now
                runs.append(record | {"answer_seconds": record["seconds"], "seconds": seconds})
    return {"runs": runs}


class Bench:
    def __init__(self, args):
        self.args = args
        self.peers, self.ours = (Results(args.out / f"{x}.jsonl") for x in ("peers", "streams"))

    def peer(self, name, file):
        key, program = f"{name} {file.name} 1 {LIMIT}", getattr(self.args, name)
        return self.peers.get(key, run_peer, name, program, file, 1, limit=LIMIT)

    def stream(self, key, files, *flags):
        package = package_without(fold(files[0]), self.args.out)
        runs = self.ours.get(key, streamed, files, package, *flags)["runs"]
        for file, run in zip(files, runs, strict=True):
            said = {run["status"], *(self.peer(name, file)["status"] for name in PEERS)}
            assert len(said - {"UNKNOWN"}) <= 1, f"the answers differ on {file}"
        return np.array(list(map(penalised, runs)))

    def family(self, name):
        """Prints a row, and returns the second half's gains over the peer and over --no-learn."""
        files = family_files(self.args, name)
        peers = {peer: np.array([penalised(self.peer(peer, f)) for f in files]) for peer in PEERS}
        best = min(peers, key=lambda peer: peers[peer].sum())
        frozen, rows = self.stream(f"{name} no-learn", files, "--no-learn"), []
        for seed in range(self.args.orders):
            order = Random(seed).sample(range(len(files)), len(files))
            ours = self.stream(f"{name} {seed}", [files[at] for at in order], f"--seed={seed}")
            rows.append((ours, peers[best][order], frozen[order]))
        times = np.mean(rows, 0)
        whole, half = times.sum(1), times[:, len(files) // 2 :].sum(1)
        cells = f"{whole[0]:.1f} s | {best} {whole[1]:.1f} s | {whole[1] / whole[0]:.2f}x"
        gains = half[1:] / half[0]
        print(
            f"| `{name}`, {len(files)} | {cells} | {gains[0]:.2f}x | {gains[1]:.2f}x |", flush=True
        )
        learning_curve(times, name, best, self.args.out / f"{name}.png")
        return gains

    def table(self, names):
        print("| Stream | Ours | Better peer | Gain | Second half | Over `--no-learn` |")
        gains = [self.family(name) for name in names if name in (self.args.only or names)]
        print("geometric means:", *(f"{geometric_mean(x):.2f}x" for x in zip(*gains, strict=True)))

    def corpus(self):
        self.table(FAMILIES.split())

    def tools(self):
        self.table(list(TOOLS))


def learning_curve(times, name, peer, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for seconds, label in zip(times, ("instaware", peer, "instaware --no-learn"), strict=True):
        width = 3 if label == "instaware" else 1.2
        axes.plot(np.cumsum([0, *seconds]), label=label, linewidth=width)
    axes.set(title=name, xlabel="formulas solved", ylabel="seconds so far", xlim=0, ylim=0)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = Parser(__doc__, *PEERS, parts=[Bench.corpus, Bench.tools])
    parser.add_argument("--orders", type=int, default=3)
    parser.add_argument("--only", type=lambda text: text.split(","), help="some of the families")
    parser.run(Bench)
