"""SAPS: scaling and probabilistic smoothing (Hutter, Tompkins and Hoos, 2002).

Nothing in a step grows with the formula:

- Smoothing adds one number to every weight, so it only raises `offset`. A clause weighs
  `weight + offset`, and a variable scores `base + offset * count`.
- Dividing all weights by 1000 only raises `unit`, which the thresholds are multiples of.
- Only variables whose score fell below `bar` are listed and scanned. When very many improve, as
  in a large formula's first descent, the bar is lowered until those run out; and when very many
  tie for the best score, they wait in a pool and are drawn unscanned.
"""

import cython
from cython.cimports.instaware.cnf.occurrences import Occurrences
from cython.cimports.instaware.engines.local.walk import (
    Walk,
    add,
    random_below,
    random_bits,
    remove,
    true_literals,
)

Clause = cython.struct(weight=cython.double, trues=cython.int, critical=cython.int)
Score = cython.struct(base=cython.double, count=cython.double)

IMPROVING = cython.declare(cython.const[cython.double], -0.1)
HEAVIEST = cython.declare(cython.const[cython.double], 1000)
# Scores this close, in units, are tied: they differ only by the order of their additions.
TIE = cython.declare(cython.const[cython.double], 1e-9)
LONG = cython.declare(cython.const[cython.double], 5.5)  # literals of the mean clause, pairs apart
LARGEST_UNIT = cython.declare(cython.const[cython.double], 1e150)


@cython.final
@cython.cclass
class Saps(Walk):
    alpha: cython.double
    rho: cython.double
    smooth_below: cython.longlong  # probabilities, as thresholds on 32 random bits
    walk_below: cython.longlong
    clauses: cython.pointer[Clause]  # `critical` is the XOR of the true variables
    pair_weight: cython.p_double  # binary clauses' weights again, in occurrence order
    scores: cython.pointer[Score]
    offset: cython.double
    unit: cython.double
    total: cython.double
    bar: cython.double
    listed: cython.p_ushort
    candidates: cython.p_int
    candidate_count: cython.int
    pooled: cython.p_ushort
    pool: cython.p_int
    pool_size: cython.int
    pool_level: cython.double
    pooling: cython.bint
    # Whether a flip first sorts its clauses by kind, without a branch. In long lists the next kind
    # cannot be predicted; in short ones, sorting costs more than it saves.
    sorting: cython.bint
    # Of long clauses, few ever have under two true literals. Their counts then stand apart, where
    # they fit the fastest cache, and a critical variable is looked for only when it is needed.
    counts: cython.p_ushort
    scanned: cython.p_double  # scratch: the candidates' scores
    picked: cython.p_int  # scratch: tied variables, or clauses whose critical variable changed
    turned: cython.p_int  # scratch: clauses that a flip satisfied or broke
    # Local minima met, and their unsatisfied clauses: for the probe features.
    minima = cython.declare(cython.longlong, visibility="readonly")
    depth_sum = cython.declare(cython.double, visibility="readonly")
    depth_squares = cython.declare(cython.double, visibility="readonly")

    def __init__(
        self, index: Occurrences, seed: int, alpha: float, rho: float, psmooth: float, wp: float
    ) -> None:
        Walk.__init__(self, index, seed)
        self.alpha, self.rho = alpha, rho
        self.smooth_below, self.walk_below = int(psmooth * 2**32), int(wp * 2**32)
        slots: cython.Py_ssize_t = index.variables + 2
        self.clauses = cython.cast(
            cython.pointer[Clause], self.allocate(cython.sizeof(Clause) * index.clauses)
        )
        self.scores = cython.cast(
            cython.pointer[Score], self.allocate(cython.sizeof(Score) * slots)
        )
        self.pair_weight = cython.cast(
            cython.p_double, self.allocate(cython.sizeof(cython.double) * index.pairs)
        )
        self.listed = cython.cast(cython.p_ushort, self.allocate(2 * slots))
        self.pooled = cython.cast(cython.p_ushort, self.allocate(2 * slots))
        self.candidates = cython.cast(cython.p_int, self.allocate(4 * slots))
        self.pool = cython.cast(cython.p_int, self.allocate(4 * slots))
        self.scanned = cython.cast(cython.p_double, self.allocate(8 * slots))
        self.picked = cython.cast(cython.p_int, self.allocate(4 * (slots + index.most)))
        self.turned = cython.cast(cython.p_int, self.allocate(4 * (slots + index.most)))
        self.offset = self.unit = 1
        self.total = index.clauses
        self.sorting = index.first[index.variables + 1] > 12.0 * index.variables
        literals: cython.int = index.starts[index.clauses] - index.pairs
        if literals > LONG * (index.clauses - index.pairs // 2) and index.variables < 2**16:
            self.counts = cython.cast(cython.p_ushort, self.allocate(2 * index.clauses))
        with cython.nogil:
            self.recompute()

    def state(self) -> tuple[list[float], list[float]]:
        """Clause weights and variable scores, as the algorithm's description has them."""
        weights = [self.clauses[c].weight + self.offset for c in range(self.index.clauses)]
        scores = [self.score(v) for v in range(1, self.index.variables + 1)]
        return [w / self.unit for w in weights], [s / self.unit for s in scores]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def search(self, work: cython.longlong, steps: cython.longlong) -> cython.void:
        while self.unsatisfied.size and self.work < work and self.steps < steps:
            self.steps += 1
            self.work += 20
            variable = self.best_improving()
            if not variable and random_bits(self) < self.walk_below:
                variable = 1 + random_below(self, self.index.variables)
            if variable:
                self.flip(variable)
                if self.unsatisfied.size < self.best:
                    self.best, self.best_step = self.unsatisfied.size, self.steps
            else:
                depth: cython.double = self.unsatisfied.size
                self.minima += 1
                self.depth_sum += depth
                self.depth_squares += depth * depth
                if random_bits(self) < self.smooth_below:
                    self.smooth()
                self.scale()

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def score(self, variable: cython.int) -> cython.double:
        return self.scores[variable].base + self.offset * self.scores[variable].count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def rise(self, variable: cython.int, base: cython.double, count: cython.double) -> cython.void:
        self.scores[variable].base += base
        self.scores[variable].count += count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def fall(self, variable: cython.int, base: cython.double, count: cython.double) -> cython.void:
        """Lowers a score, and lists the variable if it is now under the bar. No branch."""
        self.rise(variable, -base, -count)
        new: cython.int = (self.score(variable) < self.bar) & (self.listed[variable] ^ 1)
        self.listed[variable] |= new
        self.candidates[self.candidate_count] = variable
        self.candidate_count += new

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def ease(self, variable: cython.int, base: cython.double, count: cython.double) -> cython.void:
        """`fall`, for a variable that is seldom left improving, so that a branch is cheaper."""
        self.rise(variable, -base, -count)
        if self.score(variable) < self.bar:
            self.fall(variable, 0, 0)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def fall_all(self, clause: cython.int, base: cython.double, count: cython.double) -> cython.int:
        at: cython.int
        start, end = self.index.starts[clause], self.index.starts[clause + 1]
        literals = self.index.literals + start
        self.fall(abs(literals[0]), base, count)
        self.fall(abs(literals[1]), base, count)
        for at in range(2, end - start):
            self.fall(abs(literals[at]), base, count)
        return end - start

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def set_weight(self, clause: cython.int, weight: cython.double) -> cython.void:
        entries = self.index.pair_entries
        self.clauses[clause].weight = weight
        if self.index.starts[clause + 1] - self.index.starts[clause] == 2:
            self.pair_weight[entries[2 * clause]] = weight
            self.pair_weight[entries[2 * clause + 1]] = weight

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def best_improving(self) -> cython.int:
        """One of the improving variables with the lowest score, at random; 0 if there is none."""
        at: cython.int
        while True:
            kept: cython.int = 0
            lowest: cython.double = 0
            second: cython.double = 0
            best: cython.int = 0
            self.work += 4 * self.candidate_count
            # Read one ahead of the compaction, whose stores would hold the next load back.
            coming = self.candidates[0]
            coming_score = self.score(coming)
            for at in range(self.candidate_count):
                variable, score = coming, coming_score
                coming = self.candidates[at + 1]
                coming_score = self.score(coming)
                stays: cython.int = score < self.bar
                self.listed[variable] = stays
                self.candidates[kept], self.scanned[kept] = variable, score
                kept += stays
                best = variable if score < lowest else best
                second = min(second, max(lowest, score))
                lowest = min(lowest, score)
            self.candidate_count = kept
            if not kept and not self.pooling and self.bar == IMPROVING * self.unit:
                return 0
            if 0 < kept <= 64 and not self.pooling and second > lowest + TIE * self.unit:
                return best
            tied: cython.int = 0
            for at in range(kept):
                self.picked[tied] = self.candidates[at]
                tied += self.scanned[at] <= lowest + TIE * self.unit
            if self.pooling and not (kept and lowest < self.pool_level - TIE * self.unit):
                variable = self.draw_from_pool()
                if variable:
                    return variable
            elif not kept:
                self.list_improving()
            else:
                if kept > 64 and not self.pooling:
                    self.lower_bar(kept, tied, lowest)
                return self.picked[random_below(self, tied)]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def lower_bar(self, kept: cython.int, tied: cython.int, lowest: cython.double) -> cython.void:
        """Shortens a long list, where that saves more than listing the rest again will cost."""
        relisting: cython.double = 64.0 * self.unsatisfied.size
        if tied >= 16 and 1.0 * tied * kept > relisting:
            self.pooling, self.pool_level = True, lowest
            self.bar = min(self.bar, lowest + TIE * self.unit)
        elif 1.0 * kept * kept > relisting:
            # The lowest of r samples leaves about one in r: aim at twice the root of the clauses.
            samples: cython.double = 0
            while samples * samples * relisting < 16.0 * kept * kept:
                self.bar = min(self.bar, self.scanned[random_below(self, kept)] + TIE * self.unit)
                samples += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def draw_from_pool(self) -> cython.int:
        """Pools the candidates, which all score the pool's level. An empty pool closes."""
        at: cython.int
        for at in range(self.candidate_count):
            variable = self.candidates[at]
            self.listed[variable] = 0
            self.pool[self.pool_size] = variable
            self.pool_size += 1 - self.pooled[variable]
            self.pooled[variable] = 1
        self.candidate_count = 0
        while self.pool_size:
            at = random_below(self, self.pool_size)
            variable = self.pool[at]
            self.pool_size -= 1
            self.pool[at] = self.pool[self.pool_size]
            self.pooled[variable] = 0
            self.work += 10
            if self.score(variable) < self.bar:
                return variable
        self.pooling = False
        self.list_improving()
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def list_improving(self) -> cython.void:
        at: cython.int
        self.bar = IMPROVING * self.unit
        for at in range(self.unsatisfied.size):
            self.work += 3 * self.fall_all(self.unsatisfied.members[at], 0, 0)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def flip(self, variable: cython.int) -> cython.void:
        literal = -variable if self.truth[variable] else variable
        before = self.scores[variable]
        self.truth[literal], self.truth[-literal] = 1, 0
        self.work += 60
        if self.index.pairs:
            self.flip_in_pairs(literal)
        if self.counts:
            self.flip_in_long_clauses(literal, variable)
        elif self.sorting:
            self.flip_in_long_lists(literal, variable)
        else:
            self.gain_true_literal(literal, variable, False)
            self.lose_true_literal(-literal, variable, False)
        # What the flip made, flipping back would break, and the other way round.
        self.scores[variable].base = self.scores[variable].count = 0
        self.ease(variable, before.base, before.count)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def flip_in_long_lists(self, literal: cython.int, variable: cython.int) -> cython.void:
        """Not inlined, so that its loops have the registers to themselves."""
        self.gain_true_literal(literal, variable, True)
        self.lose_true_literal(-literal, variable, True)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def flip_in_long_clauses(self, literal: cython.int, variable: cython.int) -> cython.void:
        at: cython.int
        for at in range(self.recount(literal, 1)):
            clause = self.picked[at]
            if self.counts[clause] == 1:
                self.satisfy(clause)
            else:
                self.fall(self.true_variables(clause) ^ variable, self.clauses[clause].weight, 1)
        for at in range(self.recount(-literal, -1)):
            clause = self.picked[at]
            if self.counts[clause]:
                self.rise(self.true_variables(clause), self.clauses[clause].weight, 1)
            else:
                self.falsify(clause)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def recount(self, literal: cython.int, change: cython.int) -> cython.int:
        """Picks the clauses that have under two true literals before or after, and counts them."""
        counts, holders, picked = self.counts, self.index.clause, self.picked
        start, end = self.index.first[literal], self.index.first[literal + 1]
        found: cython.Py_ssize_t = 0
        at: cython.Py_ssize_t
        for at in range(start, end):
            clause = holders[at]
            trues: cython.int = counts[clause] + change
            counts[clause], picked[found] = trues, clause
            found += trues < 2 + (change > 0)
        self.work += end - start + 5 * found
        return found

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def true_variables(self, clause: cython.int) -> cython.int:
        """Returns their XOR."""
        both: cython.int = 0
        true_literals(self, clause, cython.address(both))
        return both

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def flip_in_pairs(self, literal: cython.int) -> cython.void:
        """Binary clauses need no counters: the partner's value tells all."""
        first, partner = self.index.first_pair, self.index.partner
        at: cython.int
        for at in range(first[-literal], first[-literal + 1]):
            if self.truth[partner[at]]:
                self.rise(abs(partner[at]), self.pair_weight[at], 1)
            else:
                add(cython.address(self.unsatisfied), self.index.pair_clause[at])
                self.fall(abs(partner[at]), self.pair_weight[at], 1)
        for at in range(first[literal], first[literal + 1]):
            if self.truth[partner[at]]:
                self.ease(abs(partner[at]), self.pair_weight[at], 1)
            else:
                remove(cython.address(self.unsatisfied), self.index.pair_clause[at])
                self.rise(abs(partner[at]), self.pair_weight[at], 1)
        self.work += 3 * (
            first[literal + 1] - first[literal] + first[1 - literal] - first[-literal]
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def gain_true_literal(
        self, literal: cython.int, variable: cython.int, sorting: cython.bint
    ) -> cython.void:
        clauses, holders, turned, picked = self.clauses, self.index.clause, self.turned, self.picked
        start, end = self.index.first[literal], self.index.first[literal + 1]
        satisfied: cython.int = 0
        relieved: cython.int = 0
        at: cython.int
        for at in range(start, end):
            clause = holders[at]
            trues = clauses[clause].trues
            clauses[clause].trues = trues + 1
            clauses[clause].critical ^= variable
            if sorting:
                turned[satisfied] = picked[relieved] = clause
            elif trues == 1:
                self.ease(clauses[clause].critical ^ variable, clauses[clause].weight, 1)
            elif trues == 0:
                self.satisfy(clause)
            satisfied += trues == 0
            relieved += trues == 1
        if sorting:
            for at in range(satisfied):
                self.satisfy(turned[at])
            for at in range(relieved):
                self.fall(clauses[picked[at]].critical ^ variable, clauses[picked[at]].weight, 1)
        self.work += end - start + 5 * relieved + 15 * satisfied

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def lose_true_literal(
        self, literal: cython.int, variable: cython.int, sorting: cython.bint
    ) -> cython.void:
        clauses, holders, turned, picked = self.clauses, self.index.clause, self.turned, self.picked
        start, end = self.index.first[literal], self.index.first[literal + 1]
        broken: cython.int = 0
        strained: cython.int = 0
        at: cython.int
        for at in range(start, end):
            clause = holders[at]
            trues = clauses[clause].trues - 1
            clauses[clause].trues = trues
            clauses[clause].critical ^= variable
            if sorting:
                turned[broken] = picked[strained] = clause
            elif trues == 1:
                self.rise(clauses[clause].critical, clauses[clause].weight, 1)
            elif trues == 0:
                self.falsify(clause)
            broken += trues == 0
            strained += trues == 1
        if sorting:
            for at in range(strained):
                self.rise(clauses[picked[at]].critical, clauses[picked[at]].weight, 1)
            for at in range(broken):
                self.falsify(turned[at])
        self.work += end - start + 3 * strained

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def satisfy(self, clause: cython.int) -> cython.void:
        weight = self.clauses[clause].weight
        at: cython.int
        remove(cython.address(self.unsatisfied), clause)
        for at in range(self.index.starts[clause], self.index.starts[clause + 1]):
            self.rise(abs(self.index.literals[at]), weight, 1)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def falsify(self, clause: cython.int) -> cython.void:
        add(cython.address(self.unsatisfied), clause)
        self.work += 5 * self.fall_all(clause, self.clauses[clause].weight, 1)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def smooth(self) -> cython.void:
        """Scores that this lowers are in unsatisfied clauses, so `scale` lists them next."""
        added = (1 - self.rho) * self.total
        self.offset += added / self.index.clauses
        self.total += added

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def scale(self) -> cython.void:
        heaviest: cython.double = 0
        total = self.total
        touched: cython.longlong = 0
        at: cython.int
        for at in range(self.unsatisfied.size):
            clause = self.unsatisfied.members[at]
            weight = self.clauses[clause].weight + self.offset
            added = (self.alpha - 1) * weight
            heaviest = max(heaviest, weight)
            total += added
            self.set_weight(clause, self.clauses[clause].weight + added)
            touched += self.fall_all(clause, added, 0)
        self.total = total
        self.work += 4 * touched + 4 * cython.cast(cython.longlong, self.unsatisfied.size)
        # Dividing after the scaling is the same as before it. It only tightens the bar.
        if heaviest > HEAVIEST * self.unit:
            self.unit *= HEAVIEST
            self.bar = IMPROVING * self.unit
            if self.unit > LARGEST_UNIT:
                self.normalise()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def normalise(self) -> cython.void:
        """Brings `unit` back to 1, before it overflows."""
        clause: cython.int
        self.total = 0
        for clause in range(self.index.clauses):
            # The floor keeps long-satisfied clauses from underflowing to a weight of zero.
            weight = max((self.clauses[clause].weight + self.offset) / self.unit, 1 / LARGEST_UNIT)
            self.set_weight(clause, weight)
            self.total += weight
        self.offset, self.unit = 0, 1
        self.recompute()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def recompute(self) -> cython.void:
        """Derives everything from the assignment and the weights."""
        literals, starts = self.index.literals, self.index.starts
        clause: cython.int
        critical: cython.int = 0
        place: cython.int
        at: cython.int
        for at in range(self.index.variables + 1):
            self.scores[at].base = self.scores[at].count = 0
        self.unsatisfied.size = 0
        for clause in range(self.index.clauses):
            trues = true_literals(self, clause, cython.address(critical))
            self.clauses[clause].trues, self.clauses[clause].critical = trues, critical
            if self.counts:
                self.counts[clause] = trues
            self.unsatisfied.members[self.unsatisfied.size] = clause
            self.unsatisfied.size += trues == 0
        # Apart, and without a branch, so that a large formula's cache misses overlap.
        for clause in range(self.index.clauses):
            state = self.clauses[clause]
            self.rise(state.critical * (state.trues == 1), state.weight, 1)
        for place in range(self.unsatisfied.size):
            clause = self.unsatisfied.members[place]
            self.unsatisfied.place[clause] = place
            for at in range(starts[clause], starts[clause + 1]):
                self.rise(abs(literals[at]), -self.clauses[clause].weight, -1)
        self.work += 8 * cython.cast(cython.longlong, starts[self.index.clauses])
        self.list_improving()
