"""The check that structure passes before it is used. Detection is never trusted, so this imports
nothing from it, and is plain enough to be read for faults."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, filterfalse

Clause = frozenset[int]
LONGEST_JOINED = 1000


class Unconfirmed(Exception):
    """What was detected does not follow from the clauses."""


def require(holds: object, what: str) -> None:
    if not holds:
        raise Unconfirmed(f"{what} does not follow from the clauses")


def circuit(
    variables: int, inputs: Sequence[int], gates: Sequence[tuple[int, Sequence[Sequence[int]]]]
) -> None:
    """Each gate is a variable with some of the formula's clauses. Whatever the values of the
    variables before it, one of those clauses must leave it no choice."""
    known = set(inputs)
    for output, clauses in gates:
        names: dict[
            int, int
        ] = {}  # in the order of appearance, so that like gates are checked once
        rests = tuple(
            tuple(
                names.setdefault(abs(x), len(names) + 1) * (1 if x > 0 else -1)
                for x in clause
                if abs(x) != output
            )
            for clause in clauses
        )
        require(output not in known and known.issuperset(names), "the order of the gates")
        require(_is_unsatisfiable(rests), "a gate")
        known.add(output)
    require(
        len(inputs) + len(gates) == variables and known == set(range(1, variables + 1)),
        "the circuit",
    )


@lru_cache(4096)
def _is_unsatisfiable(clauses: tuple[tuple[int, ...], ...]) -> bool:
    while clauses and len(shortest := min(clauses, key=len)) == 1:
        clauses = _given(clauses, shortest[0])
    if not clauses or not shortest:
        return bool(clauses)
    return all(_is_unsatisfiable(_given(clauses, x)) for x in (shortest[0], -shortest[0]))


def _given(clauses: tuple[tuple[int, ...], ...], true: int) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(x for x in clause if x != -true) for clause in clauses if true not in clause)


def parity(clauses: Collection[Clause], variables: Sequence[int], odd: bool) -> None:
    """Every assignment of the wrong parity must falsify a clause."""
    excluding = [(frozenset[int](), False)]  # the clause that excludes each, and its parity
    for v in variables:
        excluding = [
            (c | {-v if true else v}, p != true) for c, p in excluding for true in (False, True)
        ]
    require(len(set(variables)) == len(variables), "a parity constraint")
    require(all(c in clauses for c, is_odd in excluding if is_odd != odd), "a parity constraint")


def contradiction(constraints: Iterable[tuple[Sequence[int], bool]]) -> None:
    """The sum of these parity constraints must read 0 = 1."""
    left, right = set[int](), False
    for variables, odd in constraints:
        left, right = left.symmetric_difference(variables), right != odd
    require(right and not left, "the sum of parity constraints")


def counting(
    clauses: Collection[Clause], pigeons: Sequence[Clause], holes: Sequence[Clause]
) -> None:
    """Each pigeon is a clause, and so has a true literal, in some hole. If the literals of two
    pigeons cannot both be true in one hole, there cannot be fewer holes than pigeons."""
    pigeon_of = {x: pigeon for pigeon in pigeons for x in pigeon}
    require(all(pigeon in clauses for pigeon in pigeons), "a pigeon")
    require(len(pigeon_of) == sum(map(len, pigeons)), "the pigeons' being apart")
    require(len(pigeons) > len(holes), "the count of pigeons and holes")
    require(pigeon_of.keys() <= set[int]().union(*holes), "a hole for each literal")
    implied = defaultdict(list)
    for one, other in (clause for clause in clauses if len(clause) == 2):
        implied[-one].append(other)
        implied[-other].append(one)
    for hole in holes:
        for literal in (used := {x for x in hole if x in pigeon_of}):
            missing = {-x for x in used - pigeon_of[literal] - {-literal}}
            reached, queue = {literal}, [literal]
            for true in queue:
                if missing:
                    queue += (new := set(implied[true]) - reached)
                    reached |= new
                    missing -= new
            require(not missing, "an at-most-one group")


def joined(clauses: Collection[Clause]) -> set[Clause]:
    """Undoes the cutting of long clauses: a variable that only links two is resolved away. The
    result has the same solutions, on the variables that are left."""
    result, holding = set(clauses), dict[int, Clause]()
    counts = Counter(chain.from_iterable(clauses))
    links = {x for x, count in counts.items() if count == 1 == counts.get(-x)}
    for clause in filterfalse(links.isdisjoint, clauses):
        for x in clause & links:
            holding[x] = clause
    for link in sorted(x for x in links if x > 0):
        one, other = holding[link], holding[-link]
        whole = (one | other) - {link, -link}
        plain = one != other and whole not in result and not any(-x in whole for x in whole)
        if plain and min(len(one), len(other)) > 2 and len(whole) <= LONGEST_JOINED:
            result -= {one, other}
            result.add(whole)
            holding |= dict.fromkeys(whole & links, whole)
    return result


class Residual:
    """A formula in which literals are fixed, each because a symmetry shows that nothing is lost."""

    def __init__(self, clauses: Iterable[Clause]) -> None:
        self.clauses, self.fixed = set[Clause](), list[int]()
        self.holding = defaultdict[int, set[Clause]](set)
        for clause in clauses:
            self._add(clause)

    def is_symmetry(self, image: Mapping[int, int]) -> bool:
        """`image` has the literals that it moves."""
        if set(image) != set(image.values()) or any(image.get(-x) != -y for x, y in image.items()):
            return False
        touched = set[Clause]().union(*(self.holding[x] for x in image))
        return all(frozenset([image.get(x, x) for x in c]) in self.clauses for c in touched)

    def fix(self, literal: int, clause: Clause, symmetries: Sequence[Mapping[int, int]]) -> None:
        """Some literal of `clause` is true. If symmetries take each of them to `literal`, then
        some solution, if there is any, makes that true."""
        require(clause in self.clauses or clause == {literal, -literal}, "the clause")
        require(all(map(self.is_symmetry, symmetries)), "a symmetry")
        orbit = [literal]
        for x in orbit:
            orbit += {image.get(x, x) for image in symmetries}.difference(orbit)
        require(clause.issubset(orbit), "an orbit")
        self.fixed.append(literal)
        for true in (units := [literal]):
            for changed in self.holding[true] | self.holding[-true]:
                self._remove(changed)
                if true not in changed:
                    self._add(shorter := changed - {-true})
                    units += shorter if len(shorter) == 1 else ()

    def _add(self, clause: Clause) -> None:
        self.clauses.add(clause)
        for x in clause:
            self.holding[x].add(clause)

    def _remove(self, clause: Clause) -> None:
        self.clauses.remove(clause)
        for x in clause:
            self.holding[x].remove(clause)
