"""Blocks-world planning, in the linear encoding of Kautz and Selman (1996): one move a step."""

from collections import defaultdict
from itertools import count, product

from pieces import at_most_one, exactly_one

TABLE = -1


def blocks_world(random, size):
    """Satisfiable, with as many steps as the best of many greedy plans, so seldom one to spare."""
    start, goal = _towers(random, size), _towers(random, size)
    steps, numbers = min(_greedy_moves(random, dict(start), goal) for _ in range(100)), count(1)
    atom = defaultdict(lambda: next(numbers))
    clauses = [[atom["on", block, start[block], 0]] for block in start]
    clauses += [[atom["on", block, goal[block], steps]] for block in goal]
    for time in range(steps + 1):
        clauses += _state(atom, range(size), time)
    for time in range(steps):
        clauses += _move(atom, range(size), time)
    return clauses


def _towers(random, size):
    """What each block stands on."""
    order = random.sample(range(size), size)
    below = zip(order, [TABLE, *order], strict=False)
    return {block: TABLE if random.random() < 0.3 else under for block, under in below}


def _greedy_moves(random, below, goal):
    def settled(x):
        return x == TABLE or (below[x] == goal[x] and settled(below[x]))

    for moves in count():
        clear = {TABLE, *below.keys() - below.values()}
        if not (loose := [x for x in sorted(clear) if not settled(x)]):
            return moves
        if ready := [x for x in loose if goal[x] in clear and settled(goal[x])]:
            below[ready[0]] = goal[ready[0]]
        else:
            below[random.choice([x for x in loose if below[x] != TABLE])] = TABLE


def _state(atom, blocks, time):
    clauses = []
    for x in blocks:
        clauses += exactly_one([atom["on", x, y, time] for y in (*blocks, TABLE) if y != x])
        above = [atom["on", y, x, time] for y in blocks if y != x]
        clauses += exactly_one([atom["clear", x, time], *above])
    return clauses


def _move(atom, blocks, time):
    places = (*blocks, TABLE)
    moved, source, target = (
        {x: atom[role, x, time] for x in among}
        for role, among in (("moved", blocks), ("source", places), ("target", places))
    )
    clauses = [c for role in (moved, source, target) for c in exactly_one(list(role.values()))]
    for x in blocks:
        now, then = atom["clear", x, time], atom["clear", x, time + 1]
        clauses += at_most_one([moved[x], source[x], target[x]])
        clauses += [[-moved[x], now], [-moved[x], then], [-source[x], -now], [-source[x], then]]
        clauses += [[-target[x], now], [-target[x], -then]]
        clauses += [[target[x], -now, then], [source[x], now, -then]]
    for x, y in product(blocks, places):
        if x != y:
            now, then = atom["on", x, y, time], atom["on", x, y, time + 1]
            clauses += [[-moved[x], -source[y], now], [-moved[x], -target[y], then]]
            clauses += [[moved[x], -now, then], [moved[x], now, -then]]
    return clauses
