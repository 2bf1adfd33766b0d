"""More pigeons than holes: at-least-one clauses that their at-most-one groups cannot serve."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from instaware.structure import confirm
from instaware.structure.confirm import Clause

MOST_IMPLIED = 2000  # literals that one is followed to
SEEDS = 8
MOST_LONELY = 10
WORK = 15  # for each clause


def find_overcrowding(clauses: Collection[Clause]) -> tuple[list[Clause], list[Clause]] | None:
    """Returns pigeons and fewer holes, confirmed, which refute the formula."""
    for holes_of in _Search(clauses).attempts():
        if crowded := _unmatched(holes_of):
            holes = list({hole for pigeon in crowded for hole in holes_of[pigeon]})
            confirm.counting(clauses, crowded, holes)
            return crowded, holes
    return None


class _Search:
    def __init__(self, clauses: Collection[Clause]) -> None:
        self.long = sorted((c for c in clauses if len(c) > 2), key=len, reverse=True)
        self.implied, self.holding = defaultdict(list), defaultdict(list)
        pairs = [clause for clause in clauses if len(clause) == 2]
        for one, other in pairs:
            self.implied[-one].append(other)
            self.implied[-other].append(one)
        # Groups are made of pigeons' literals, so auxiliary variables stay out of them. A short
        # clause is taken for a pigeon if no other has its literals.
        self.literals = set[int]().union(*self.long)
        alone = [
            c
            for c in pairs
            if all(len(self.implied[-x]) == 1 and -x not in self.literals for x in c)
        ]
        self.literals.update(*alone)
        for clause in (*self.long, *filter(self.literals.issuperset, pairs)):
            for literal in clause:
                self.holding[literal].append(clause)
        self.work = WORK * (len(clauses) + 4000)
        self._conflicts: dict[int, dict[int, None]] = {}

    def attempts(self) -> Iterator[dict[Clause, list[Clause]]]:
        yield self.by_components()
        tried = set[Clause]()
        for _ in range(SEEDS):
            if seed := next((c for c in self.long if c not in tried), None):
                yield (holes_of := self.grown_from(seed))
                tried.update(holes_of, [seed])

    def by_components(self) -> dict[Clause, list[Clause]]:
        """Returns disjoint pigeons, each with its holes, where the conflicts between pigeons fall
        apart into holes. Such a hole may have several literals of one pigeon."""
        pigeon_of, hole_of = dict[int, Clause](), dict[int, Clause]()
        for clause in self.long:
            if pigeon_of.keys().isdisjoint(clause):
                pigeon_of |= dict.fromkeys(clause, clause)
        rivals = {
            x: {-y for y in self.implied[x] if -y in pigeon_of} - pigeon
            for x, pigeon in pigeon_of.items()
        }
        for literal in pigeon_of:
            if literal not in hole_of:
                other = min(rivals[literal], default=literal)
                hole = frozenset({literal} | rivals[literal] | rivals[other])
                if any(rivals[x] != hole - pigeon_of[x] for x in hole):
                    return {}
                hole_of |= dict.fromkeys(hole, hole)
        return {pigeon: list({hole_of[x] for x in pigeon}) for pigeon in set(pigeon_of.values())}

    def conflicts(self, literal: int) -> dict[int, None]:
        """Returns the literals that binary clauses make false with it, the nearest first."""
        if literal not in self._conflicts:
            reached, queue = {literal: None}, [literal]
            for true in queue:
                if len(queue) < MOST_IMPLIED:
                    queue += (new := [x for x in self.implied[true] if x not in reached])
                    reached.update(dict.fromkeys(new))
            self.work -= len(queue)
            self._conflicts[literal] = {
                -x: None for x in queue if -x in self.literals and x != -literal
            }
        return self._conflicts[literal]

    def grown_from(self, seed: Clause) -> dict[Clause, list[Clause]]:
        """Returns disjoint pigeons, each with its holes. They are found by turns: a pigeon's
        literals lie in holes, whose other literals lie in further pigeons."""
        pigeons, pigeon_of, hole_of = [seed], dict.fromkeys(seed, seed), dict[int, Clause]()
        lonely = 0
        for pigeon in pigeons:
            for literal in pigeon:
                if literal in hole_of:
                    continue
                # Literals that exclude nothing each take a hole, and leave no shortage.
                lonely += not self.conflicts(literal).keys() - pigeon - {-literal}
                if self.work < 0 or lonely > MOST_LONELY + len(pigeons) // 4:
                    return {}
                hole = self._hole(literal, pigeon, hole_of)
                hole_of |= dict.fromkeys(hole, hole)
                for member in hole:
                    for clause in self.holding[member] if member not in pigeon_of else ():
                        self.work -= 1
                        if len(clause & hole) == 1 and pigeon_of.keys().isdisjoint(clause):
                            pigeons.append(clause)
                            pigeon_of |= dict.fromkeys(clause, clause)
                            break
        return {pigeon: list({hole_of[literal] for literal in pigeon}) for pigeon in pigeons}

    def _hole(self, literal: int, pigeon: Clause, taken: Collection[int]) -> Clause:
        """Returns a clique, grown by the literal that conflicts with most of the other candidates."""
        members, candidates = [literal], self.conflicts(literal).keys() - pigeon
        candidates = {x for x in candidates if x not in taken}
        while candidates and self.work > 0:
            left = {x: self.conflicts(x).keys() & candidates for x in candidates}
            self.work -= len(candidates) * (1 + len(candidates) // 50)
            if all(len(others) == len(candidates) - 1 for others in left.values()):
                return frozenset([*members, *candidates])
            members.append(max(left, key=lambda x: len(left[x])))
            candidates = left[members[-1]]
        return frozenset(members)


def _unmatched(holes_of: dict[Clause, list[Clause]]) -> list[Clause]:
    """Matches pigeons to holes. If one is left over, returns it with all that it competes with,
    which by Hall's theorem have too few holes."""
    tenant, home = dict[Clause, Clause](), dict[Clause, Clause]()
    for start in holes_of:
        reached, came_from, free = [start], dict[Clause, Clause](), None
        for pigeon in reached:
            for hole in holes_of[pigeon] if not free else ():
                if hole not in came_from:
                    came_from[hole] = pigeon
                    if hole in tenant:
                        reached.append(tenant[hole])
                    else:
                        free = hole
        if not free:
            return reached
        while free:
            pigeon = came_from[free]
            tenant[free], home[pigeon], free = pigeon, free, home.get(pigeon)
    return []
