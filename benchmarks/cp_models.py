"""Constraint models of five kinds, none of them from the prior's generators."""

from itertools import combinations, count
from random import Random

import cpmpy as cp
import numpy as np


def langford(random):
    n = random.choice((51, 52, 55, 56, 59, 60, 63))
    first = [cp.boolvar(2 * n - k - 2) for k in range(n)]
    uses = [
        [x[at - d] for k, x in enumerate(first) for d in (0, k + 2) if 0 <= at - d < len(x)]
        for at in range(2 * n)
    ]
    return [cp.sum(some) == 1 for some in (*first, *uses)]


def timetable(random):
    exams, slots = random.randint(52, 59), 8
    slot = cp.intvar(1, slots, shape=exams)
    return [a != b for a, b in combinations(slot, 2) if random.random() < 0.4]


def market_split(random):
    items = random.randint(19, 22)
    taken = cp.boolvar(items)
    rows = np.array([[random.randrange(100) for _ in range(items)] for _ in range(3)])
    return [cp.sum(row * taken) == row.sum() // 2 for row in rows]


def set_cover(random):
    sets = cp.boolvar(random.randint(44, 52))
    return [
        *(cp.any(random.sample(list(sets), 6)) for _ in range(220)),
        cp.sum(sets) <= len(sets) // 4,
    ]


def car_sequence(random):
    cars, kinds = random.randint(60, 75), 10
    has = [[random.random() < 0.42 for _ in range(4)] for _ in range(kinds)]
    line = cp.boolvar((cars, kinds))
    rules = [cp.sum(place) == 1 for place in line]
    rules += [cp.sum(column) == (cars + k) // kinds for k, column in enumerate(line.T)]
    for option, (most, window) in enumerate([(1, 2), (2, 3), (2, 4), (3, 5)]):
        fitted = [cp.any([x for x, own in zip(p, has, strict=True) if own[option]]) for p in line]
        rules += [cp.sum(fitted[at : at + window]) <= most for at in range(cars - window + 1)]
    return rules


def candidates():
    for seed in count():
        for kind in (langford, timetable, market_split, set_cover, car_sequence):
            yield f"{kind.__name__} {seed}", cp.Model(kind(Random(seed)))
