"""Random choices that the generators share."""


def between(random, low, high):
    """An integer, evenly on a log scale."""
    return round(low * (high / low) ** random.random())


def signed(random, variables):
    return [random.choice((v, -v)) for v in variables]
