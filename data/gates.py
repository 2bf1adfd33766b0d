"""Generators of parity constraints and circuits."""

from itertools import product

from pieces import between, signed


def parity(variables, odd):
    """Clauses that hold when an odd (or even) number of `variables` is true."""
    return [
        [-v if bit else v for v, bit in zip(variables, bits, strict=True)]
        for bits in product((0, 1), repeat=len(variables))
        if sum(bits) % 2 != odd
    ]


def xor_system(random, n, satisfiable):
    """Each variable is in three equations of three, or in two with an odd total."""
    slots = [v for _ in range(3 if satisfiable else 2) for v in random.sample(range(1, n + 1), n)]
    if not satisfiable:
        random.shuffle(slots)
    true = {v for v in range(1, n + 1) if random.random() < 0.5}
    rows = [slots[at : at + 3] for at in range(0, len(slots), 3)]
    sums = [sum(v in true for v in row) for row in rows]
    sums[0] += not satisfiable
    return [c for row, total in zip(rows, sums, strict=True) for c in parity(row, total % 2)]


class Circuit:
    """Gates in Tseitin's encoding. Variable 1 is false."""

    def __init__(self):
        self.top, self.clauses = 1, [[-1]]

    def inputs(self, count):
        self.top += count
        return list(range(self.top - count + 1, self.top + 1))

    def both(self, a, b):
        (out,) = self.inputs(1)
        self.clauses += [[-out, a], [-out, b], [out, -a, -b]]
        return out

    def differ(self, a, b):
        (out,) = self.inputs(1)
        self.clauses += parity([a, b, out], 0)
        return out

    def add(self, xs, ys):
        carry, total = 1, []
        for x, y in zip(xs, ys, strict=True):
            half = self.differ(x, y)
            total.append(self.differ(half, carry))
            carry = -self.both(-self.both(x, y), -self.both(half, carry))
        return [*total, carry]

    def multiply(self, xs, ys):
        low, high = [], [1] * len(xs)
        for y in ys:
            bit, *high = self.add(high, [self.both(x, y) for x in xs])
            low.append(bit)
        return low + high

    def fix(self, bits, number):
        self.clauses += [[bit if number >> at & 1 else -bit] for at, bit in enumerate(bits)]
        return self.clauses


def factoring(random, bits):
    circuit = Circuit()
    a, b = (random.getrandbits(bits) | 1 | 1 << bits - 1 for _ in range(2))
    output = circuit.multiply(circuit.inputs(bits), circuit.inputs(bits))
    return circuit.fix(output, a * b + random.choice((0, 0, 2)))


def miter(random):
    """Multiplication commutes, or addition associates: unsatisfiable."""
    circuit = Circuit()
    if random.random() < 0.5:
        xs, ys = circuit.inputs(random.randint(5, 7)), circuit.inputs(random.randint(5, 8))
        left, right = circuit.multiply(xs, ys), circuit.multiply(ys, xs)
    else:
        bits = between(random, 16, 200)
        xs, ys, zs = (circuit.inputs(bits) for _ in range(3))
        left = circuit.add(circuit.add(xs, ys)[:-1], zs)[:-1]
        right = circuit.add(xs, circuit.add(ys, zs)[:-1])[:-1]
    differences = [circuit.differ(a, b) for a, b in zip(left, right, strict=True)]
    return [*circuit.clauses, differences]


def unrolled(random, width, rounds):
    """Whether a random sequential circuit can reach a state, as in bounded model checking."""
    circuit = Circuit()
    wiring = [signed(random, random.sample(range(1, width + width // 8), 3)) for _ in range(width)]
    state = [1] * width
    for _ in range(rounds):
        wires = [0, *state, *circuit.inputs(width // 8)]
        taps = [[wires[abs(w)] * (1 if w > 0 else -1) for w in row] for row in wiring]
        state = [circuit.differ(circuit.both(a, b), c) for a, b, c in taps]
    return circuit.fix(state[: int(width * random.uniform(0.2, 0.5))], random.getrandbits(width))


def large_unrolling(random, clauses, latches=2000, inputs=1000, gates=20_000):
    """Yields the DIMACS lines of a random AND circuit, unrolled to about that many clauses.

    One wire of each frame is held at the value that a simulation gave it, so it is satisfiable.
    """
    frames, top = max(1, round(clauses / (3 * gates))), latches
    fanins = [
        signed(random, random.sample(range(1, latches + inputs + n + 1), 2)) for n in range(gates)
    ]
    yield f"p cnf {latches + frames * (inputs + gates)} {frames * (3 * gates + 1)}\n"
    true = signed(
        random, range(1, latches + 1)
    )  # each wire's literal that the simulation made true
    for _ in range(frames):
        true = true[-latches:] + signed(random, range(top + 1, top + inputs + 1))
        top += inputs
        for pair in fanins:
            a, b = (abs(true[abs(wire) - 1]) * (1 if wire > 0 else -1) for wire in pair)
            top += 1
            true.append(top if (a, b) == tuple(true[abs(wire) - 1] for wire in pair) else -top)
            yield f"{-top} {a} 0\n{-top} {b} 0\n{top} {-a} {-b} 0\n"
        yield f"{true[-latches - 1]} 0\n"
