"""Formulas made by real tools: Yosys, ABC, CPMpy, MiniZinc and CNFgen. Each function returns clauses.

They need `yosys`, `berkeley-abc` and `minizinc` on the PATH, and the `benchmarks` extra.
"""

import random as global_random
import re
import subprocess
import tempfile
from collections import defaultdict
from itertools import combinations, count
from pathlib import Path
from types import SimpleNamespace

from instaware.cnf.dimacs import read_dimacs


def _made_by(*command, verilog=""):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "top.v").write_text(verilog)
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return list(read_dimacs(Path(folder, "out.cnf")))


def _yosys(verilog, steps=0):
    """Satisfiable if the design's output `bad` can be 1, within `steps` clock cycles if any."""
    unrolling = f"-seq {steps} -set-init-zero" if steps else ""
    script = "read_verilog top.v; prep -top top; memory; flatten; opt; dffunmap;"
    # Yosys writes the formula before it solves it, so the solving is cut short.
    script += f" sat {unrolling} -prove bad 0 -timeout 1 -dump_cnf out.cnf"
    return _made_by("yosys", "-q", "-p", script, verilog=verilog)


def arithmetic_identity(random):
    bits, claim = random.choice(
        [
            (random.randint(5, 6), "a * (b + c) == a * b + a * c"),
            (random.randint(7, 9), "b == 0 || (a / b) * b + a % b == a"),
            (random.randint(8, 11), "(a + b) * (a - b) == a * a - b * b"),
            (random.randint(24, 64), "(a ^ b) + ((a & b) << 1'b1) + c == c + b + a"),
            (random.randint(16, 32), "((a + b) << c[4:0]) == (a << c[4:0]) + (b << c[4:0])"),
        ]
    )
    ports = f"input [{bits - 1}:0] a, b, c, output bad"
    return _yosys(f"module top({ports}); assign bad = !({claim}); endmodule")


def queue_check(random, steps=(10, 17)):
    """A ring buffer and a shift register must give the same words."""
    depth, width = random.choice((4, 8)), random.choice((2, 4, 8))
    top = depth.bit_length() - 2
    return _yosys(
        f"""module top(input clk, push, pop, input [{width - 1}:0] word, output bad);
        reg [{width - 1}:0] ring [0:{depth - 1}]; reg [{width * depth - 1}:0] line;
        reg [{top}:0] head, tail; reg [{top + 1}:0] count;
        wire put = push && count < {depth}, take = pop && count > 0;
        always @(posedge clk) begin
          if (put) begin ring[tail] <= word; tail <= tail + 1; line <= {{line, word}}; end
          if (take) head <= head + 1;
          count <= count + put - take;
        end
        assign bad = count > 0 && ring[head] != line[(count - 1) * {width} +: {width}];
        endmodule""",
        random.randint(*steps),
    )


def lock_check(random):
    """Finds the inputs that drive a mixing state machine to a given state."""
    bits, turn = random.randint(18, 26), random.randint(3, 9)
    return _yosys(
        f"""module top(input clk, input [1:0] key, output bad); reg [{bits - 1}:0] s;
        always @(posedge clk) s <= ({{s, s}} >> {turn}) + (s ^ {random.getrandbits(bits)}) + key;
        assign bad = s == {random.getrandbits(bits)}; endmodule""",
        bits // 2 + random.randint(0, 3),
    )


def synthesis_miter(random):
    """A multiplier against itself after logic synthesis."""
    circuit = f"-m -N {random.randint(6, 9)}"
    passes = "; ".join(random.choices(["dc2", "balance", "rewrite -z", "refactor -z"], k=4))
    script = f"gen {circuit} a.blif; read a.blif; strash; {passes}; strash; miter a.blif;"
    return _made_by("berkeley-abc", "-c", f"{script} write_cnf out.cnf")


def _cpmpy(constraints):
    """CPMpy's own DIMACS writer needs an older pindakaas than python-sat does."""
    from instaware.api.cpmpy import Encoder

    encoder, clauses = Encoder(), []
    encoder.pysat_solver = SimpleNamespace(
        add_clause=clauses.append, append_formula=clauses.extend, supports_atmost=lambda: False
    )
    encoder.add(constraints)
    return [list(map(int, clause)) for clause in clauses]


def golfers(random):
    """Groups for each week, such that no two players meet twice."""
    import cpmpy

    groups, size, weeks = random.choice([(5, 3, 6), (6, 3, 6), (6, 3, 7), (5, 4, 4), (6, 4, 4)])
    plays = cpmpy.boolvar((groups * size, weeks, groups))
    rules = [cpmpy.sum(week) == 1 for player in plays for week in player]
    rules += [cpmpy.sum(plays[:, w, g]) == size for w in range(weeks) for g in range(groups)]
    for a, b in combinations(plays, 2):
        met = cpmpy.boolvar(weeks)
        rules += [~a[w, g] | ~b[w, g] | met[w] for w in range(weeks) for g in range(groups)]
        rules += [cpmpy.sum(met) <= (random.random() > 0.03)]
    return _cpmpy(rules)


def bin_packing(random):
    import cpmpy

    bins = random.randint(5, 9)
    sizes = [random.randint(15, 60) for _ in range(3 * bins + random.randint(0, 4))]
    holds, room = cpmpy.boolvar((bins, len(sizes))), sum(sizes) // bins + random.randint(1, 2)
    rules = [cpmpy.sum(column) == 1 for column in holds.T]
    return _cpmpy(rules + [cpmpy.sum(row * sizes) <= room for row in holds])


def roster(random):
    import cpmpy

    staff, days = random.randint(14, 30), random.choice((14, 21, 28))
    works, need = cpmpy.boolvar((staff, days, 3)), staff * 2 // 9
    rules = [cpmpy.sum(works[:, day, shift]) >= need for day in range(days) for shift in range(3)]
    for plan in works:
        rules += [cpmpy.sum(day) <= 1 for day in plan]
        rules += [~plan[day, 2] | ~plan[day + 1, 0] for day in range(days - 1)]
        rules += [cpmpy.sum(plan[day : day + 5]) <= 4 for day in range(days - 4)]
        rules += [cpmpy.sum(plan) <= 3 * need * days // staff + 1]
        rules += [~plan[random.randrange(days), random.randrange(3)] for _ in range(days)]
    return _cpmpy(rules)


def _minizinc(model):
    """MiniZinc flattens the model to clauses and to bounds on differences. Those get the order
    encoding, with a variable for each `x <= value`."""
    command = "minizinc --solver org.minizinc.mzn-fzn -G std -c --no-output-ozn -o out.fzn top.mzn"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "top.mzn").write_text(f"{model} solve satisfy;")
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        flat = Path(folder, "out.fzn").read_text()
    numbers = defaultdict(count(2).__next__, true=1, false=-1)
    found = re.findall(r"(?m)^var (\d+)\.\.(\d+): (\w+)", flat)
    ranges = {name: range(int(low), int(high) + 1) for low, high, name in found}
    arrays = dict(re.findall(r"(?m)^array .* of int: (\w+) = \[(.*)\]", flat))

    def at_most(x, value):
        return -1 if value < ranges[x][0] else 1 if value >= ranges[x][-1] else numbers[x, value]

    clauses = [[-at_most(x, v), at_most(x, v + 1)] for x, own in ranges.items() for v in own]
    for kind, rest in re.findall(r"(?m)^constraint (\w+)\((.*?)\)", flat):
        words = re.findall(r"\[.*?\]|[-\w]+", rest)
        first, second, *more = (re.findall(r"[-\w]+", arrays.get(w, w)) for w in words)
        if kind.startswith("int_lin_le"):  # x - y <= bound, where any `more[1]` is true
            x, y = second if {"1,-1": True, "-1,1": False}[",".join(first)] else second[::-1]
            on, bound = numbers[more[1][0] if more[1:] else "true"], int(more[0][0])
            clauses += [[-on, -at_most(y, v), at_most(x, v + bound)] for v in ranges[y]]
        else:
            assert kind in ("bool_clause", "array_bool_or"), kind
            clauses.append([*(numbers[x] for x in first), *(-numbers[x] for x in second)])
    return [[1], *([x for x in clause if x != -1] for clause in clauses if 1 not in clause)]


def job_shop(random):
    """With a deadline a little over what the busiest machine or the longest job needs."""
    n = random.randint(13, 15)
    takes = [[random.randint(1, 9) for _ in range(n)] for _ in range(n)]
    route = [random.sample(range(1, n + 1), n) for _ in range(n)]
    end = int(max(map(sum, [*takes, *zip(*takes, strict=True)])) * random.uniform(1.2, 1.35))
    table = f"array2d(N, N, {sum(takes, [])})", f"array2d(N, N, {sum(route, [])})"  # noqa: RUF017
    return _minizinc(
        f"""set of int: N = 1..{n}; array[N, N] of var 0..{end}: start;
        array[N, N] of int: takes = {table[0]}; array[N, N] of int: route = {table[1]};
        predicate before(int: i, int: m, int: j, int: k) = start[i, m] + takes[i, m] <= start[j, k];
        constraint forall(j, m in N)(start[j, m] + takes[j, m] <= {end});
        constraint forall(j in N, s in 2..{n})(before(j, route[j, s - 1], j, route[j, s]));
        constraint forall(i, j, m in N where i < j)(before(i, m, j, m) \\/ before(j, m, i, m));"""
    )


def _cnfgen(random, *choices):
    from cnfgen.clitools import cnfgen

    global_random.seed(seed := random.getrandbits(30))
    words = f"cnfgen --seed {seed} {random.choice(choices)}".split()
    return list(cnfgen(words, mode="formula"))


def graph_problem(random):
    n = random.randint
    return _cnfgen(
        random,
        f"kclique {n(8, 9)} gnp {n(50, 70)} 0.4",
        f"domset {n(5, 6)} gnp {n(40, 55)} 0.13",
        f"kcolor 4 gnd {2 * n(60, 80)} 9",
    )


def proof_complexity(random):
    n = random.randint
    return _cnfgen(
        random,
        f"op {n(30, 50)} -T shuffle",
        f"tseitin {2 * n(12, 16)} 4",
        f"peb pyramid {n(20, 40)} -T xor 3 -T shuffle",
        f"subsetcard {n(20, 28)}",
    )


# Family: (domain, generator), as in generators.py.
FAMILIES = {
    "yosys-identity": ("arithmetic", arithmetic_identity),
    "yosys-queue": ("model-checking", queue_check),
    "yosys-lock": ("cryptography", lock_check),
    "abc-miter": ("miter", synthesis_miter),
    "cpmpy-golfers": ("scheduling", golfers),
    "cpmpy-bin-packing": ("scheduling", bin_packing),
    "cpmpy-roster": ("scheduling", roster),
    "minizinc-job-shop": ("scheduling", job_shop),
    "cnfgen-graph": ("csp", graph_problem),
    "cnfgen-proof": ("pigeons", proof_complexity),
}
