"""Independent answers, small formulas and real processes."""

import itertools
import json
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import psutil
from hypothesis import strategies as st

from instaware.cnf.formula import Formula

import generators

BIN = Path(sys.executable).parent
INSTAWARE = str(BIN / "instaware")
TESTS = Path(__file__).parent
ENGINES = ["saps", "probsat", "cadical", "kissat"]

literals = st.integers(1, 7).flatmap(lambda v: st.sampled_from([v, -v]))
formulas = st.one_of(
    st.lists(st.lists(literals, max_size=4), max_size=12),
    st.lists(st.lists(literals, min_size=2, max_size=3), min_size=15, max_size=45),
)


def holds(clauses, assignment):
    true = set(assignment)
    in_order = [abs(x) for x in assignment] == list(range(1, len(assignment) + 1))
    return in_order and all(true.intersection(clause) for clause in clauses)


def brute_force(clauses):
    top = max((abs(x) for clause in clauses for x in clause), default=0)
    assignments = itertools.product(*([v, -v] for v in range(1, top + 1)))
    return "SAT" if any(holds(clauses, assignment) for assignment in assignments) else "UNSAT"


def easy(seed=0, n=60):
    return generators.hidden_model(Random(seed), n, 4.0, 1.0)


def unsatisfiable(holes=6):
    return generators.pigeons(Random(0), holes)


def endless():
    """No engine decides this in minutes."""
    return generators.ksat(Random(0), 3, 900, 4.6)


def save(path, clauses):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(Formula.from_clauses(clauses).dimacs())
    return path


def wrapped(folder, space="x [0, 1] [0.5]\n", more=""):
    """A scenario file for wrapper.py."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(TESTS / "wrapper.py", folder)
    (folder / "space.pcs").write_text(space)
    algo = shlex.join([sys.executable, "-S", "wrapper.py"])
    (folder / "scenario.txt").write_text(f"algo = {algo}\nparamfile = space.pcs\n{more}")
    return folder / "scenario.txt"


def written(folder, contents):
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(contents):
        (folder / f"i{number}").write_text(str(content))
    return [folder / f"i{number}" for number in range(len(contents))]


def processes_naming(word):
    found = psutil.process_iter(["cmdline"])
    return [p for p in found if any(str(word) in part for part in p.info["cmdline"] or [])]


def eventually(condition, seconds=10):
    """The condition may hold only for a moment, so it is not asked again."""
    end = time.monotonic() + seconds
    while not (held := condition()) and time.monotonic() < end:
        time.sleep(0.02)
    return held


def run(*arguments, **settings):
    settings = {"capture_output": True, "text": True, "timeout": 60} | settings
    return subprocess.run([INSTAWARE, *map(str, arguments)], **settings)


def start(*arguments, **settings):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([INSTAWARE, *map(str, arguments)], text=True, **pipes | settings)


def records(*arguments, **settings):
    return [json.loads(line) for line in run(*arguments, "--json", **settings).stdout.splitlines()]


def printed_model(output):
    *assignment, end = (
        int(x) for line in output.splitlines() if line[0] == "v" for x in line.split()[1:]
    )
    assert end == 0
    return assignment
