"""From a circuit's clauses to the operations that `evaluate` runs."""

from array import array
from collections import defaultdict
from functools import cache

from instaware.structure.circuit import Circuit

AND, AND_NOT, OR, XOR, SELECT, SELECT_NOT = range(6)
BLOCK_BITS = 11  # inputs that vary within one block of `evaluate`
TABLE_INPUTS = 6  # of a gate that is built from its truth table
FALSE, TRUE = 0, 1  # a wire is twice a node's number, plus one if it is negated
Table = tuple[int, int]  # the bits of a truth table, and its number of inputs


class Network:
    """Node 0 is false, the next are the inputs, and each of the others is an operation."""

    def __init__(self, circuit: Circuit) -> None:
        self.inputs = len(circuit.inputs)
        self.nodes: list[tuple[int, ...]] = [()] * (1 + self.inputs)
        self._known: dict[tuple[int, ...], int] = {}
        self.wires = {variable: 2 * at for at, variable in enumerate(circuit.inputs, 1)}
        self.faults = [self._falsified(clause) for clause in circuit.constraints]
        for output, clauses in circuit.gates:
            self._add_gate(output, clauses)

    def both(self, a: int, b: int) -> int:
        a, b = sorted((a, b))
        if a == FALSE or a ^ b == 1:
            return FALSE
        if a in (TRUE, b):
            return b
        if a & b & 1:
            return self._node(OR, a >> 1, b >> 1) ^ 1
        a, b = (b, a) if a & 1 else (a, b)
        return self._node(AND_NOT if b & 1 else AND, a >> 1, b >> 1)

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def select(self, condition: int, then: int, otherwise: int) -> int:
        if condition & 1:
            condition, then, otherwise = condition ^ 1, otherwise, then
        if condition == FALSE or then == otherwise:
            return otherwise
        if min(then, otherwise) <= TRUE:
            return (
                self.either(self.both(condition, then), self.both(condition ^ 1, otherwise))
                if min(then, otherwise) == FALSE
                else self.select(condition, then ^ 1, otherwise ^ 1) ^ 1
            )
        if then ^ otherwise == 1:
            low, high = sorted((condition >> 1, otherwise >> 1))
            return (FALSE if low == high else self._node(XOR, low, high)) ^ (otherwise & 1)
        kind = SELECT_NOT if (then ^ otherwise) & 1 else SELECT
        return self._node(kind, condition >> 1, then >> 1, otherwise >> 1) ^ (then & 1)

    def _node(self, *operation: int) -> int:
        if operation not in self._known:
            self._known[operation] = 2 * len(self.nodes)
            self.nodes.append(operation)
        return self._known[operation]

    def _falsified(self, literals: list[int]) -> int:
        wire = TRUE
        for literal in literals:
            wire = self.both(wire, self.wires[abs(literal)] ^ (literal > 0))
        return wire

    def _add_gate(self, output: int, clauses: list[list[int]]) -> None:
        """It is true where a clause forces that, and a fault where another forces the opposite."""
        sides = [
            [[x for x in c if x != literal] for c in clauses if literal in c]
            for literal in (output, -output)
        ]
        support = list(dict.fromkeys(abs(x) for side in sides for rest in side for x in rest))
        forced = [FALSE, FALSE]
        if len(support) <= TABLE_INPUTS:
            columns = dict(zip(support, _columns(len(support)), strict=True))
            tables = [_forcing(side, columns, 2**2 ** len(support) - 1) for side in sides]
            wires = [self.wires[variable] for variable in support]
            forced[0], fault = (
                self._built((t, len(wires)), wires) for t in (tables[0], tables[0] & tables[1])
            )
        elif wide := _wide_and(sides):
            forced[0], fault = self._falsified(wide[1]) ^ wide[0], FALSE
        else:
            for at, side in enumerate(sides):
                for rest in side:
                    forced[at] = self.either(forced[at], self._falsified(rest))
            fault = self.both(*forced)
        self.wires[output] = forced[0]
        self.faults.append(fault)

    def _built(self, table: Table, wires: list[int]) -> int:
        if table[0] in (0, 2**2 ** table[1] - 1):
            return table[0] & 1
        _, on, then, otherwise = _decomposed(table)
        rest = wires[:on] + wires[on + 1 :]
        other = self._built(otherwise, rest)
        opposite = then[0] ^ otherwise[0] == 2**2 ** then[1] - 1
        return self.select(wires[on], other ^ 1 if opposite else self._built(then, rest), other)


@cache
def _columns(inputs: int) -> list[int]:
    return [sum(1 << row for row in range(2**inputs) if row >> at & 1) for at in range(inputs)]


def _forcing(rests: list[list[int]], columns: dict[int, int], ones: int) -> int:
    table = 0
    for rest in rests:
        falsified = ones
        for literal in rest:
            falsified &= ~columns[literal] if literal > 0 else columns[-literal]
        table |= falsified
    return table


def _wide_and(sides: list[list[list[int]]]) -> tuple[int, list[int]] | None:
    """Returns the side of the long clause and its literals, if the gate is just an AND or an OR."""
    for at, side in enumerate(sides):
        if len(side) == 1 and sorted(sides[1 - at]) == sorted([-x] for x in side[0]):
            return at, side[0]
    return None


@cache
def _decomposed(table: Table) -> tuple[int, int, Table, Table]:
    """Returns the fewest operations for it, by selecting on which input, between which two tables."""
    bits, inputs = table
    ones, options = 2**2 ** (inputs - 1) - 1, []
    for on in range(inputs):
        rows = [
            [bits >> row & 1 for row in range(2**inputs) if row >> on & 1 == value]
            for value in (1, 0)
        ]
        then, otherwise = (sum(bit << at for at, bit in enumerate(half)) for half in rows)
        parts = {min(half, half ^ ones) for half in (then, otherwise)} - {0}
        cost = sum(_decomposed((half, inputs - 1))[0] for half in parts) + (
            bool(parts) and then != otherwise
        )
        options.append((cost, on, (then, inputs - 1), (otherwise, inputs - 1)))
    return min(options)


class Program:
    """A network in the form that `evaluate.search` describes.

    The inputs with the largest fan-out cones vary within a block, and the others from one block to
    the next, so that most operations are seldom done again.
    """

    def __init__(self, circuit: Circuit) -> None:
        self.network = network = Network(circuit)
        supports = [0, *(1 << at for at in range(network.inputs))]
        for operation in network.nodes[len(supports) :]:
            supports.append(
                supports[operation[1]] | supports[operation[2]] | supports[operation[-1]]
            )
        self.outer = _fastest_first(supports, network.inputs)
        self.inner = [at for at in range(network.inputs) if at not in self.outer]
        self.blocks, bits = 2 ** len(self.outer), len(self.outer)
        level_of = {
            s: next((n for n, at in enumerate(self.outer) if s >> at & 1), bits)
            for s in set(supports)
        }
        levels = [level_of[support] for support in supports]
        # Faults are joined from the steadiest on, so that their union is seldom done again too.
        broken = FALSE
        for fault in sorted(set(network.faults), key=lambda wire: (-levels[wire >> 1], wire)):
            broken = network.either(broken, fault)
        for operation in network.nodes[len(levels) :]:
            levels.append(min(levels[operand] for operand in operation[1:]))
        self._allocate(levels, broken)
        self.operations = sum(
            2.0 ** (bits - level) * count for level, count in enumerate(self._counts)
        )

    def _allocate(self, levels: list[int], broken: int) -> None:
        """A slot is used again only within a level, since the faster ones may still read it."""
        nodes, bits, first = self.network.nodes, len(self.outer), 1 + self.network.inputs
        order = sorted(_needed(nodes, broken >> 1, first), key=lambda node: -levels[node])
        last = {operand: node for node in order for operand in nodes[node][1:]}
        slots = {1 + at: 1 + n for n, at in enumerate([*self.outer, *self.inner])} | {0: first}
        self.slots, free = first + 2, defaultdict[int, list[int]](list)  # after false comes true
        self.code, self._counts = array("i"), [0] * (bits + 1)
        for node in order:
            level, operands = levels[node], nodes[node][1:]
            free[level] += [
                slots[x]
                for x in set(operands)
                if x >= first and last[x] == node and levels[x] == level
            ]
            if free[level]:
                slots[node] = free[level].pop()
            else:
                slots[node], self.slots = self.slots, self.slots + 1
            self.code.extend([nodes[node][0], slots[node], *(slots[x] for x in (*operands, 0)[:3])])
            self._counts[level] += 1
        self.code.extend([XOR, 0, slots[broken >> 1], first + (broken & 1), first])
        self.levels = array("i", [sum(self._counts[level + 1 :]) for level in range(bits + 1)])
        self._counts[0] += 2

    def memory(self) -> array:
        """Returns the slots with their constants filled in, at a multiple of 64 bytes."""
        size = 2**BLOCK_BITS // 8
        memory = array("B", bytes(size * self.slots + 64))
        constants = {
            1 + len(self.outer) + n: _columns(BLOCK_BITS)[n] for n in range(len(self.inner))
        }
        for slot, bits in (constants | {2 + self.network.inputs: 2 ** (8 * size) - 1}).items():
            start = -memory.buffer_info()[0] % 64 + size * slot
            memory[start : start + size] = array("B", bits.to_bytes(size, "little"))
        return memory

    def assignment(self, number: int) -> array:
        """Returns signed literals for all variables, under the inputs that `search` found."""
        values = [0] * (1 + self.network.inputs)
        for bit, at in [*enumerate(self.inner), *enumerate(self.outer, BLOCK_BITS)]:
            values[1 + at] = number >> bit & 1
        for kind, *operands in self.network.nodes[len(values) :]:
            a, b, c = (values[x] for x in (*operands, 0)[:3])
            values.append((a & b, a & ~b, a | b, a ^ b, b if a else c, b if a else 1 - c)[kind])
        wires = sorted(self.network.wires.items())
        return array("i", [v if values[wire >> 1] ^ wire & 1 else -v for v, wire in wires])


def _fastest_first(supports: list[int], inputs: int) -> list[int]:
    """Returns the inputs that number the blocks. Each is the one on which least depends that does
    not depend on a faster one."""
    counts, outer = defaultdict[int, int](int), list[int]()
    for support in supports:
        counts[support] += 1
    while len(outer) < inputs - BLOCK_BITS:
        free = (at for at in range(inputs) if at not in outer)
        outer.append(min(free, key=lambda at: sum(n for s, n in counts.items() if s >> at & 1)))
        counts = defaultdict(int, {s: n for s, n in counts.items() if not s >> outer[-1] & 1})
    return outer


def _needed(nodes: list[tuple[int, ...]], root: int, first: int) -> list[int]:
    needed = {root}
    for node in range(root, first - 1, -1):
        if node in needed:
            needed.update(nodes[node][1:])
    return sorted(node for node in needed if node >= first)
