"""A baseline with no model: Kissat and default SAPS in turn, in our own scheduler's slices."""

from itertools import cycle

from instaware.cli.main import drop_in
from instaware.constants import GROWTH, SHORTEST_SLICE
from instaware.portfolio import solving


def alternate(session, predictor):
    session.propagate()
    shortest = SHORTEST_SLICE[0] + SHORTEST_SLICE[1] * session.problem.size
    for engine in cycle(["saps", "kissat"]):
        if session.over:
            return
        spent = sum(run.cost for run in session.runs)
        session.advance(session.default(engine), max(shortest, GROWTH * spent / 2))


if __name__ == "__main__":
    solving.solve = alternate
    drop_in()
