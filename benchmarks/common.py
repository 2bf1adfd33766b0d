"""What every benchmark shares: options, clean instance copies, resumable results, paired ratios."""

import argparse
import atexit
import compileall
import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import instaware
from instaware.evaluation.comparison import compare
from instaware.files.drafts import drafted

sys.path.append(str(Path(__file__).parents[1] / "data"))  # the generators, and the prior's runs

Record = dict[str, Any]
INSTAWARE = Path(sys.executable).with_name("instaware")
NO_STORE = ["--no-learn", f"--home={Path(__file__).parent / 'out' / 'no-store'}"]


class Arguments(argparse.Namespace):
    """A path is needed only by the parts that use it."""

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("paths", ()):
            sys.exit(f"this needs --{name.replace('_', '-')} PATH")
        raise AttributeError(name)


class Parser(argparse.ArgumentParser):
    """`parts` are what a script can measure; all of them, unless the command names some."""

    def __init__(self, description: str | None, *peers: str, parts: Sequence[Any] = ()) -> None:
        super().__init__(description=description)
        self.parts, self.peers = {part.__name__: part for part in parts}, peers
        unset: Any = {"default": argparse.SUPPRESS}
        self.add_argument("--corpus", type=Path, help="folder with index.tsv and lists/", **unset)
        self.add_argument("--out", type=Path, default=Path(__file__).parent / "out")
        self.add_argument("--quick", action="store_true", help="one seed and fewer instances")
        for peer in peers:
            self.add_argument(f"--{peer}", help=f"path of the {peer} executable", **unset)
        if parts:
            self.add_argument("parts", nargs="*", help=", ".join(self.parts))

    def arguments(self) -> Arguments:
        args = self.parse_args(namespace=Arguments())
        args.paths = [name.replace("-", "_") for name in ("corpus", *self.peers)]
        args.out = args.out / "quick" if args.quick else args.out  # never taken for full results
        args.out.mkdir(parents=True, exist_ok=True)
        return args

    def run(self, prepare: Callable[[Arguments], Any] = lambda args: args) -> None:
        args = self.arguments()
        if unknown := set(args.parts) - set(self.parts):
            self.error(f"no such part: {', '.join(sorted(unknown))}")
        subject = prepare(args)
        for name in args.parts or self.parts:
            self.parts[name](subject)


def corpus_index(corpus: Path) -> dict[Path, dict[str, str]]:
    from prior import index_rows

    return {corpus / row["file"]: row for row in index_rows(corpus)}


def listed(corpus: Path, name: str) -> list[Path]:
    return [corpus / line for line in (corpus / "lists" / name).read_text().split()]


def plain_copy(path: Path, out: Path) -> Path:
    """A copy that every peer can read: not compressed, no comments, no SATLIB trailer."""
    copy = out / "plain" / path.parent.name / path.name.removesuffix(".xz")
    if not copy.exists():
        text = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        copy.parent.mkdir(parents=True, exist_ok=True)
        with drafted(copy) as draft:
            draft.write_bytes(re.sub(rb"(?m)^c.*\n", b"", text).split(b"%")[0])
    return copy


class Results:
    """Measurements kept a line each, so that an interrupted benchmark carries on."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        self.path = path
        self.known: dict[str, Record] = dict(map(json.loads, path.read_text().splitlines()))

    def get(self, key: str, measure: Callable[..., Record], *args: Any, **more: Any) -> Record:
        if key not in self.known:
            # Another process may be sharing the work, on a core of its own.
            self.known |= dict(map(json.loads, self.path.read_text().splitlines()))
        if key not in self.known:
            self.known[key] = measure(*args, **more)
            with self.path.open("a") as file:
                file.write(json.dumps([key, self.known[key]]) + "\n")
        return self.known[key]


def time_process(command: list[Any], limit: float, package: Path | None = None) -> Record:
    """Returns whole-process wall time and the answer printed. `package` replaces the installed one."""
    start = time.perf_counter()
    try:
        done = subprocess.run(
            list(map(str, command)), capture_output=True, timeout=limit, env=using(package)
        )
        output = done.stdout
        if done.returncode not in (0, 10, 20):
            sys.exit(
                f"{command} ended with status {done.returncode}: {done.stderr.decode()[-500:]}"
            )
    except subprocess.TimeoutExpired:
        output = b""
    seconds = min(time.perf_counter() - start, limit)
    # UBCSAT prints no `s` line.
    found = re.search(rb"(?m)^s (UNSAT|SAT)ISFIABLE|^# Solution found", output)
    account = [
        line.decode() for line in re.findall(rb"(?m)^c (answered by .*|\w+: \d+ runs?, .*)", output)
    ]
    return {
        "seconds": seconds,
        "status": (found[1] or b"SAT").decode() if found else "UNKNOWN",
        "account": account,
    }


def using(package: Path | None) -> dict[str, str]:
    return os.environ | ({"PYTHONPATH": str(package)} if package else {})


def solve_json(
    arguments: list[Any], package: Path | None = None, program: Any = INSTAWARE
) -> Record:
    """Makes one `instaware solve` process that knows the prior alone."""
    command = [program, "solve", *map(str, arguments), "--json", "-n", *NO_STORE]
    return json.loads(subprocess.run(command, capture_output=True, env=using(package)).stdout)


def prior_without(domains: tuple[str, ...], out: Path) -> Path:
    """Returns the path of the prior as it is without these domains: candidates, noise and all."""
    from prior import fitted

    path = out / "priors" / f"{'+'.join(domains)}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        fitted(domains).save(path, compact=True)
    return path


@cache
def package_without(domains: tuple[str, ...], out: Path) -> Path:
    """Returns a folder with a copy of the package that ships that prior. It is this process's own,
    since another may be running from its copy."""
    copy = Path(tempfile.mkdtemp(prefix="package-", dir=out.resolve())) / "instaware"
    atexit.register(shutil.rmtree, copy.parent)
    shutil.copytree(Path(instaware.__file__).parent, copy)
    shutil.copyfile(prior_without(domains, out), copy / "learning" / "prior.npz")
    compileall.compile_dir(copy, quiet=1)
    return copy.parent


def ratio(baseline: ArrayLike, ours: ArrayLike) -> str:
    """Ratio of totals, with a 95% interval from resampling the paired instances."""
    found = compare(baseline, ours)
    return f"{found.gain:.2f}x" + (
        " ({:.2f} to {:.2f})".format(*found.interval) if found.interval else ""
    )


def geometric_mean(values: ArrayLike) -> float:
    return float(np.exp(np.log(values).mean()))
