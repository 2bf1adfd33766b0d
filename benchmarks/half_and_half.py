"""A baseline with no model: Kissat and default SAPS in turn, in our own scheduler's slices."""

from itertools import cycle

from instaware import schedule
from instaware.cli.main import drop_in


def alternate(attempt, learner, warm):
    for engine in cycle(["saps", "kissat"]):
        if attempt.over:
            return
        cost = max(schedule.shortest_slice(attempt.literals), schedule.GROWTH * attempt.cost / 2)
        attempt.advance(attempt.published(engine), cost)


if __name__ == "__main__":
    schedule.search = alternate
    drop_in()
