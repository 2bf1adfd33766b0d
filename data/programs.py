"""Generators of small integer programs, as MPS files, for the HiGHS target."""

import argparse
from pathlib import Path

import highspy
import numpy as np


def set_cover(random):
    rows, columns = random.integers(90, 130), random.integers(130, 180)
    matrix = random.random((rows, columns)) < 0.05
    matrix[range(rows), random.integers(columns, size=rows)] = True
    return (
        random.integers(40, 100, columns) ** 2 / 100,
        matrix,
        np.ones(rows),
        np.full(rows, np.inf),
    )


def knapsacks(random):
    """Several capacities, and profits that follow the weights."""
    weights = random.integers(1, 1000, (random.integers(3, 6), random.integers(25, 36)))
    profits = weights.mean(0) + 500 * random.random(weights.shape[1])
    return -profits.round(), weights, np.full(len(weights), -np.inf), weights.sum(1) // 2


def auction(random):
    """Bids on bundles of goods, each of which can be sold once."""
    goods, bids = random.integers(35, 50), random.integers(100, 150)
    matrix = random.random((goods, bids)) < 4 / goods
    offers = matrix.sum(0) ** 1.1 * random.uniform(80, 120, bids)
    return -offers.round(), matrix, np.full(goods, -np.inf), np.ones(goods)


FAMILIES = {family.__name__: family for family in (set_cover, knapsacks, auction)}


def write(path, costs, matrix, lower, upper):
    """Minimises `costs @ x` over binary x, with `lower <= matrix @ x <= upper`."""
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    for cost in costs:
        highs.addBinary(obj=float(cost))
    for row, low, high in zip(matrix, lower, upper, strict=True):
        used = np.flatnonzero(row)
        highs.addRow(float(low), float(high), len(used), used, row[used].astype(float))
    path.parent.mkdir(parents=True, exist_ok=True)
    highs.writeModel(str(path))
    return path


def generate(folder, count, seed):
    return [
        write(folder / name / f"{seed}-{n}.mps", *family(np.random.default_rng([seed, n, kind])))
        for kind, (name, family) in enumerate(FAMILIES.items())
        for n in range(count)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=12, help="instances of each family")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    generate(args.folder, args.count, args.seed)
