"""Which variables follow from which. It needs no gate patterns: a variable is defined once its
clauses over known variables leave it no choice."""

from array import array

import cython
from cython.cimports.instaware.cnf.arrays import address, by_literal
from cython.cimports.instaware.cnf.occurrences import Occurrences

from instaware.cnf.arrays import zeros

# A clause over at most 64 variables, as the bits of its positive and its negative literals.
Bits = cython.struct(positive=cython.ulonglong, negative=cython.ulonglong)
MOST_CLAUSES = cython.declare(
    cython.const[cython.int], 256
)  # of one definition, beside binary ones
MOST_BRANCHES = cython.declare(cython.const[cython.int], 200)


@cython.final
@cython.cclass
class Closure:
    """`order` lists the known variables in the order in which they became so; `work` counts steps."""

    index: Occurrences
    memory: list
    known: cython.p_int  # for each variable
    queued: cython.p_int
    open: cython.p_int  # for each clause, how many of its variables are unknown
    pending: cython.p_int  # and the XOR of those
    queue: cython.p_int
    trail: cython.p_int
    stamps: cython.p_int  # by literal; scratch
    bits: cython.p_int
    stamp: cython.int
    branches: cython.int
    waiting: cython.int
    size = cython.declare(cython.int, visibility="readonly")
    work = cython.declare(cython.longlong, visibility="readonly")

    def __init__(self, index: Occurrences) -> None:
        self.index, self.memory = index, []
        self.known, self.queued = self.integers(index.variables), self.integers(index.variables)
        self.queue, self.trail = self.integers(index.variables), self.integers(index.variables)
        self.open, self.pending = self.integers(index.clauses), self.integers(index.clauses)
        self.bits = self.integers(index.variables)
        self.memory.append(zeros("i", 2 * index.variables + 1))
        self.stamps = by_literal(self.memory[len(self.memory) - 1])
        clause: cython.int
        at: cython.int
        for clause in range(index.clauses):
            self.open[clause] = index.starts[clause + 1] - index.starts[clause]
            for at in range(index.starts[clause], index.starts[clause + 1]):
                self.pending[clause] ^= abs(index.literals[at])

    @cython.cfunc
    def integers(self, highest: cython.int) -> cython.p_int:
        self.memory.append(zeros("i", highest + 1))
        return cython.cast(cython.p_int, address(self.memory[len(self.memory) - 1]))

    def order(self) -> array:
        return array("i", [self.trail[at] for at in range(self.size)])

    def degree(self, variable: cython.int) -> int:
        index = self.index
        longer = (
            index.first[variable + 1]
            - index.first[variable]
            + index.first[1 - variable]
            - index.first[-variable]
        )
        pairs = index.first_pair[variable + 1] - index.first_pair[variable]
        return longer + pairs + index.first_pair[1 - variable] - index.first_pair[-variable]

    @cython.ccall
    def assume(self, variable: cython.int) -> cython.void:
        """Takes it as an input, and with it every variable that is then defined."""
        if not self.known[variable]:
            self.mark(variable, -1)
        while self.waiting:
            self.waiting -= 1
            variable = self.queue[self.waiting]
            self.queued[variable] = False
            if not self.known[variable] and self.is_defined(variable):
                self.mark(variable, -1)

    def assume_until(self, variables: array, most: cython.int) -> list[int] | None:
        """Assumes in turn those that are still unknown, and returns them; None if over `most`."""
        taken = []
        variable: cython.int
        for variable in variables:
            if not self.known[variable]:
                if len(taken) == most:
                    return None
                taken.append(variable)
                self.assume(variable)
        return taken

    def undo(self, size: cython.int) -> None:
        while self.size > size:
            self.mark(self.trail[self.size - 1], 1)

    @cython.cfunc
    def mark(self, variable: cython.int, change: cython.int) -> cython.void:
        """Makes it known with a `change` of -1, and unknown again with 1."""
        index = self.index
        literal: cython.int
        at: cython.int
        self.known[variable], self.trail[self.size] = change < 0, variable
        self.size -= change
        for literal in (variable, -variable):
            for at in range(index.first[literal], index.first[literal + 1]):
                self.count(index.clause[at], variable, change)
            for at in range(index.first_pair[literal], index.first_pair[literal + 1]):
                self.count(index.pair_clause[at], variable, change)

    @cython.cfunc
    @cython.inline
    def count(self, clause: cython.int, variable: cython.int, change: cython.int) -> cython.void:
        self.work += 1
        self.open[clause] += change
        self.pending[clause] ^= variable
        if change < 0 and self.open[clause] == 1 and not self.queued[self.pending[clause]]:
            self.queued[self.pending[clause]], self.queue[self.waiting] = True, self.pending[clause]
            self.waiting += 1

    @cython.cfunc
    def is_defined(self, variable: cython.int) -> cython.bint:
        """Returns whether its clauses with no other unknown are unsatisfiable without it."""
        index = self.index
        rests = cython.declare(Bits[256])
        count: cython.int = 0
        used: cython.int = 0
        literal: cython.int
        entry: cython.int
        at: cython.int
        self.stamp += 2  # this marks a literal as true, and the next a variable as having a bit
        for literal in (variable, -variable):
            self.work += index.first_pair[literal + 1] - index.first_pair[literal]
            for entry in range(index.first_pair[literal], index.first_pair[literal + 1]):
                if self.known[abs(index.partner[entry])]:
                    if self.stamps[-index.partner[entry]] == self.stamp:
                        return True
                    self.stamps[index.partner[entry]] = self.stamp
        for literal in (variable, -variable):
            self.work += index.first[literal + 1] - index.first[literal]
            for entry in range(index.first[literal], index.first[literal + 1]):
                clause = index.clause[entry]
                if self.open[clause] != 1 or count == MOST_CLAUSES:
                    continue
                rests[count].positive = rests[count].negative = 0
                for at in range(index.starts[clause], index.starts[clause + 1]):
                    other = index.literals[at]
                    self.work += 1
                    if other == literal or self.stamps[-other] == self.stamp:
                        continue
                    if self.stamps[other] == self.stamp:
                        break
                    if self.stamps[abs(other)] != self.stamp + 1:
                        if used == 64:
                            break
                        self.stamps[abs(other)], self.bits[abs(other)] = self.stamp + 1, used
                        used += 1
                    bit = cython.cast(cython.ulonglong, 1) << self.bits[abs(other)]
                    rests[count].positive |= bit if other > 0 else 0
                    rests[count].negative |= 0 if other > 0 else bit
                else:
                    count += 1
        self.branches = 0
        return self.refutes(rests, count, 0, 0)

    @cython.cfunc
    def refutes(
        self,
        rests: cython.pointer[Bits],
        count: cython.int,
        true: cython.ulonglong,
        false: cython.ulonglong,
    ) -> cython.bint:
        """A plain backtracking search, which gives up on what is too large to be a gate."""
        choice: cython.ulonglong = 0
        positive: cython.ulonglong = 0
        at: cython.int
        self.branches += 1
        self.work += count
        for at in range(count):
            if not (rests[at].positive & true or rests[at].negative & false):
                free = (rests[at].positive | rests[at].negative) & ~(true | false)
                if not free:
                    return True
                if not choice or not free & (free - 1):
                    choice, positive = free & (~free + 1), rests[at].positive
        if not choice or self.branches > MOST_BRANCHES:
            return False
        if choice & positive:
            return self.refutes(rests, count, true | choice, false) and self.refutes(
                rests, count, true, false | choice
            )
        return self.refutes(rests, count, true, false | choice) and self.refutes(
            rests, count, true | choice, false
        )
