"""Seeded instance generators: `python data/generators.py FOLDER [--count N] [--seed N] [FAMILY...]`.

Each family draws its own size, from trivial up to what takes an engine seconds.
"""

import argparse
import math
from itertools import combinations, product
from pathlib import Path
from random import Random

import numpy as np
from pieces import at_most_one, between, exactly_one, signed
from planning import blocks_world
from scipy.optimize import linear_sum_assignment

from instaware.cnf.formula import Formula
from instaware.files.drafts import drafted

from gates import factoring, miter, unrolled, xor_system

THRESHOLD = {3: 4.267, 4: 9.931, 5: 21.117, 6: 43.37, 7: 87.79}


# Random formulas


def ksat(random, k, n, ratio):
    return [signed(random, random.sample(range(1, n + 1), k)) for _ in range(round(ratio * n))]


def near_threshold(random, k, low, high):
    return ksat(random, k, between(random, low, high), THRESHOLD[k] * random.uniform(0.98, 1.03))


def under_threshold(random, k, low, high, easiest, hardest):
    ratio = THRESHOLD[k] * random.uniform(easiest, hardest)
    return ksat(random, k, between(random, low, high), ratio)


def power_law(random, n, exponent, ratio):
    weights = np.cumsum(np.arange(1, n + 1) ** -exponent).tolist()
    draws = (
        random.choices(range(1, n + 1), cum_weights=weights, k=3) for _ in range(int(ratio * n))
    )
    return [signed(random, draw) for draw in draws if len(set(draw)) == 3]


def communities(random, n, groups, ratio):
    size = n // groups

    def clause():
        start, span = (size * random.randrange(groups), size) if random.random() < 0.8 else (0, n)
        return signed(random, random.sample(range(start + 1, start + span + 1), 3))

    return [clause() for _ in range(int(ratio * n))]


def hidden_model(random, n, ratio, q):
    """Clauses with more true literals are rarer, so that polarities do not give the model away."""
    model = set(signed(random, range(1, n + 1)))
    clauses = []
    while len(clauses) < ratio * n:
        clause = signed(random, random.sample(range(1, n + 1), 3))
        true = len(model.intersection(clause))
        if true and random.random() < q ** (true - 1):
            clauses.append(clause)
    return clauses


# Colouring


def colouring(nodes, edges, colours, one_each=True):
    palette = [range(node * colours + 1, (node + 1) * colours + 1) for node in range(nodes)]
    clauses = [c for own in palette for c in (exactly_one(own) if one_each else [list(own)])]
    return clauses + [
        [-x, -y] for a, b in edges for x, y in zip(palette[a], palette[b], strict=True)
    ]


def small_world(random, nodes, colours, rewiring):
    """A ring lattice with a share of its edges moved at random."""
    edges = {
        tuple(sorted(random.sample(range(nodes), 2)))
        if random.random() < rewiring
        else (node, (node + step) % nodes)
        for node in range(nodes)
        for step in range(1, colours)
    }
    return colouring(nodes, sorted(edges), colours)


def flat(random, nodes, colours, degree):
    """A hidden colouring, with degrees kept even so that they do not point at it."""
    edges = set()
    while len(edges) < nodes * degree / 2:
        order = random.sample(range(nodes), nodes)
        for a, b in zip(order[::2], order[1::2], strict=False):
            if a % colours != b % colours and len(edges) < nodes * degree / 2:
                edges.add((min(a, b), max(a, b)))
    return colouring(nodes, sorted(edges), colours)


def random_graph(random, nodes, density):
    return [edge for edge in combinations(range(nodes), 2) if random.random() < density]


def dense_colouring(random, nodes, spare=0):
    colours = round(4.6 + 0.102 * nodes + spare + random.random())  # near the chromatic number
    return colouring(nodes, random_graph(random, nodes, 0.5), colours, one_each=False)


# Quasigroups and other constraint problems


def quasigroup(random, order, hardness):
    """A random Latin square with `hardness * order**1.55` holes; 1.6 is near the hardest."""
    generator = np.random.default_rng(random.getrandbits(32))
    used, square = np.zeros((order, order)), {}
    for row in range(order):
        for column, symbol in zip(
            *linear_sum_assignment(generator.random((order, order)) + order * used), strict=True
        ):
            used[column, symbol], square[row, column] = 1, symbol
    holes = random.sample(sorted(square), round(hardness * order**1.55))
    row_lacks = {(row, square[row, column]) for row, column in holes}
    column_lacks = {(column, square[row, column]) for row, column in holes}
    groups, variable = {}, 0
    for (row, column), symbol in product(holes, range(order)):
        if (row, symbol) in row_lacks and (column, symbol) in column_lacks:
            variable += 1
            for group in (("cell", row, column), ("row", row, symbol), ("column", column, symbol)):
                groups.setdefault(group, []).append(variable)
    return [clause for group in groups.values() for clause in exactly_one(group)]


def binary_csp(random, n):
    """Xu and Li's model RB at its threshold, with a hidden solution."""
    size = round(n**0.8)
    hidden = [random.randrange(size) for _ in range(n)]
    clauses = colouring(n, [], size)
    for _ in range(round(2.78 * n * math.log(n))):
        a, b = random.sample(range(n), 2)
        pairs = [pair for pair in product(range(size), repeat=2) if pair != (hidden[a], hidden[b])]
        for x, y in random.sample(pairs, size * size // 4):
            clauses.append([-(a * size + x + 1), -(b * size + y + 1)])
    return clauses


def placement(items, places, every_place=False):
    """Each item has a place of its own. Returns the variables by item, and the clauses."""
    at = [range(item * places + 1, (item + 1) * places + 1) for item in range(items)]
    limit = exactly_one if every_place else at_most_one
    return at, [list(own) for own in at] + [
        c for place in zip(*at, strict=True) for c in limit(place)
    ]


def hamiltonian_cycle(random, nodes):
    tour = random.sample(range(nodes), nodes)
    edges = random_graph(random, nodes, 2.5 / nodes) + list(
        zip(tour, tour[1:] + tour[:1], strict=True)
    )
    at, clauses = placement(nodes, nodes, every_place=True)
    for node, step in product(range(nodes), repeat=2):
        onward = {a + b - node for a, b in edges if node in (a, b)}
        clauses.append([-at[step - 1][node], *(at[step][other] for other in sorted(onward))])
    return clauses + [clause for own in at for clause in at_most_one(own)]


def clique(random, nodes):
    size = round(2 * math.log2(nodes) - 3.6 + random.random())
    at, clauses = placement(size, nodes)
    for (a, b), (i, j) in product(random_graph(random, nodes, 0.5), combinations(range(size), 2)):
        clauses += [[-at[i][a], -at[j][b]], [-at[i][b], -at[j][a]]]
    return clauses


def pigeons(random, holes):
    clauses = placement(holes + 1, holes)[1]
    return random.sample(clauses, len(clauses))


def exact_cover(random, n):
    """Positive 1-in-3 SAT near its threshold."""
    triples = (
        random.sample(range(1, n + 1), 3) for _ in range(int(n * random.uniform(0.55, 0.63)))
    )
    return [clause for triple in triples for clause in exactly_one(triple)]


# Colouring numbers so that no pattern has one colour


def no_monochrome(numbers, patterns, colours):
    if colours == 2:
        return [[sign * x for x in pattern] for pattern in patterns for sign in (1, -1)]
    forbidden = product(patterns, range(1, colours + 1))
    return colouring(numbers, [], colours, one_each=False) + [
        [-((x - 1) * colours + colour) for x in pattern] for pattern, colour in forbidden
    ]


def van_der_waerden(random):
    colours, length, low, high = random.choice([(2, 5, 140, 177), (3, 4, 130, 200), (4, 3, 58, 75)])
    n = random.randint(low, high)
    progressions = (range(a, a + length * d, d) for a in range(1, n) for d in range(1, n))
    return no_monochrome(n, [p for p in progressions if p[-1] <= n], colours)


def schur(random):
    n = random.randint(85, 125)
    sums = [sorted({a, b, a + b}) for a in range(1, n) for b in range(a, n - a + 1)]
    return no_monochrome(n, sums, 5)


def hypergraph(random, k, n):
    density = {3: 2.07, 4: 4.85}[k] * random.uniform(0.97, 1.02)
    return no_monochrome(n, [random.sample(range(1, n + 1), k) for _ in range(int(density * n))], 2)


# Family: (domain, generator). Leaving a domain out of training leaves out all its families.
FAMILIES = {
    "3sat": ("random", lambda r: near_threshold(r, 3, 180, 500)),
    "3sat-large": ("random", lambda r: under_threshold(r, 3, 600, 8000, 0.97, 0.988)),
    "3sat-tight": ("random", lambda r: under_threshold(r, 3, 3000, 12000, 0.98, 0.986)),
    "3sat-huge": ("random", lambda r: under_threshold(r, 3, 5000, 60000, 0.92, 0.98)),
    "4sat": ("random", lambda r: near_threshold(r, 4, 70, 150)),
    "4sat-large": ("random", lambda r: under_threshold(r, 4, 300, 5000, 0.88, 0.95)),
    "5sat": ("random", lambda r: near_threshold(r, 5, 45, 100)),
    "5sat-large": ("random", lambda r: under_threshold(r, 5, 150, 3000, 0.82, 0.93)),
    "7sat": ("random", lambda r: under_threshold(r, 7, 40, 120, 0.7, 0.95)),
    "power-law": (
        "random",
        lambda r: power_law(r, between(r, 500, 8000), r.uniform(0.2, 0.45), r.uniform(3.4, 3.9)),
    ),
    "communities": (
        "random",
        lambda r: communities(r, between(r, 400, 2500), r.randint(5, 20), r.uniform(3.9, 4.15)),
    ),
    "hidden": (
        "random",
        lambda r: hidden_model(r, between(r, 200, 600), r.uniform(4.4, 5.5), r.uniform(0.45, 0.65)),
    ),
    "small-world": (
        "colouring",
        lambda r: small_world(r, between(r, 100, 400), r.choice((5, 6)), 2 ** -r.uniform(2, 6)),
    ),
    "flat3": ("colouring", lambda r: flat(r, between(r, 150, 450), 3, r.uniform(4.6, 5.2))),
    "flat5": ("colouring", lambda r: flat(r, between(r, 70, 180), 5, r.uniform(12.5, 14.5))),
    "dense-colouring": ("colouring", lambda r: dense_colouring(r, r.randint(60, 150))),
    "tight-colouring": ("colouring", lambda r: dense_colouring(r, r.randint(110, 230), -0.8)),
    "quasigroup": ("quasigroup", lambda r: quasigroup(r, r.randint(24, 38), r.uniform(1.5, 2.0))),
    "binary-csp": ("csp", lambda r: binary_csp(r, r.randint(22, 38))),
    "hamiltonian": ("csp", lambda r: hamiltonian_cycle(r, r.randint(15, 45))),
    "clique": ("csp", lambda r: clique(r, r.randint(35, 90))),
    "exact-cover": ("csp", lambda r: exact_cover(r, between(r, 300, 3000))),
    "blocks": ("planning", lambda r: blocks_world(r, r.randint(12, 20))),
    "pigeons": ("pigeons", lambda r: pigeons(r, r.randint(7, 11))),
    "waerden": ("ramsey", van_der_waerden),
    "schur": ("ramsey", schur),
    "hypergraph": (
        "ramsey",
        lambda r: hypergraph(r, *r.choice([(3, between(r, 250, 1000)), (4, between(r, 90, 250))])),
    ),
    "xor-sat": ("parity", lambda r: xor_system(r, between(r, 60, 220), True)),
    "xor-unsat": ("parity", lambda r: xor_system(r, 3 * between(r, 25, 60), False)),
    "factoring": ("factoring", lambda r: factoring(r, r.randint(9, 19))),
    "miter": ("miter", miter),
    "unrolled": ("model-checking", lambda r: unrolled(r, between(r, 48, 400), r.randint(6, 24))),
}


def write(path, generator, seed):
    """Writes the instance that `seed`, any string, stands for."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with drafted(path) as draft:
            draft.write_text(Formula.from_clauses(generator(Random(seed))).dimacs())
    return path


def generate(folder, families, count, seed):
    return [
        write(folder / name / f"{seed}-{number}.cnf", FAMILIES[name][1], f"{name} {seed} {number}")
        for name in families
        for number in range(count)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--count", type=int, default=12, help="instances of each family")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_intermixed_args()
    if unknown := set(args.families) - set(FAMILIES):
        parser.error(f"no such family: {', '.join(sorted(unknown))}")
    generate(args.folder, args.families or FAMILIES, args.count, args.seed)
