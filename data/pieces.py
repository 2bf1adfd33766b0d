"""Random choices and constraints that the generators share."""

from itertools import combinations


def between(random, low, high):
    """An integer, evenly on a log scale."""
    return round(low * (high / low) ** random.random())


def signed(random, variables):
    return [random.choice((v, -v)) for v in variables]


def at_most_one(literals):
    return [[-a, -b] for a, b in combinations(literals, 2)]


def exactly_one(literals):
    return [list(literals), *at_most_one(literals)]
