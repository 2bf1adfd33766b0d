"""Fixing literals by symmetry (Anders, Codel and Heule, 2026).

If symmetries take one literal of a clause to each of the others, it may be taken as true. What is
then left of the formula often has symmetries again.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator

from instaware.cnf.arrays import zeros
from instaware.cnf.formula import Formula
from instaware.structure.colours import differing, plain_clauses, refined
from instaware.structure.confirm import Clause, Residual

DEEPEST = 200  # literals that are singled out in the search for one symmetry
MISSES = 3  # clauses in a row that only looked symmetric, after which it stops
LEAST_SHARE = 0.04  # of the variables
Symmetry = dict[int, int]


def first_colours(formula: Formula) -> array:
    return refined(formula, zeros("Q", 2 * formula.variables + 1))


def looks_symmetric(formula: Formula) -> bool:
    """Returns whether many variables are in clauses whose literals colour refinement cannot tell
    apart. Most formulas have a few such clauses, and gain nothing from them."""
    starts, plain = formula.starts, set[int]()
    for at in plain_clauses(formula, first_colours(formula)):
        plain.update(formula.literals[starts[at] : starts[at + 1]])
    return len(set(map(abs, plain))) >= LEAST_SHARE * formula.variables


def fixings(residual: Residual, variables: int) -> Iterator[None]:
    """Fixes literals of `residual` for as long as it can, and yields between pieces of work."""
    while residual.clauses and frozenset() not in residual.clauses:
        clauses = list(residual.clauses)
        formula = Formula.from_clauses(map(list, clauses), variables)
        colours = first_colours(formula)
        plain = [clauses[at] for at in plain_clauses(formula, colours)]
        for clause in _most_promising(residual, plain, lambda x: colours[variables + x])[:MISSES]:  # noqa: B023
            symmetries = yield from _covering(residual, formula, colours, clause)
            if symmetries is not None:
                residual.fix(min(clause), clause, symmetries)
                break
        else:
            return


def _most_promising(
    residual: Residual, plain: list[Clause], colour: Callable[[int], int]
) -> list[Clause]:
    """Returns a clause of each colour. First come those whose literal excludes most literals of
    other such clauses, since that grows a clique. One that would imply nothing is left out."""
    literals = set[int]().union(*(clause for clause in plain if len(clause) > 2))
    worth = {}
    for clause in {
        (colour(min(c)), len(c)): c for c in sorted(plain, key=min, reverse=True)
    }.values():
        literal = min(clause)
        excluded = [
            -x for c in residual.holding[-literal] if len(c) == 2 for x in c if x != -literal
        ]
        if excluded or len(clause) > 2:
            worth[clause] = (
                len(clause) > 2,
                len(literals.intersection(excluded) - clause),
                len(clause),
            )
    return sorted(worth, key=worth.__getitem__, reverse=True)


def _covering(
    residual: Residual, formula: Formula, colours: array, clause: Clause
) -> Generator[None, None, list[Symmetry] | None]:
    """Returns symmetries that take the clause's lowest literal to all its others, or None."""
    symmetries, orbit = list[Symmetry](), [min(clause)]
    start = _singled_out(formula, colours, orbit[0])
    for literal in sorted(clause):
        if literal not in orbit:
            image = yield from _symmetry(formula, start, _singled_out(formula, colours, literal))
            if not image or not residual.is_symmetry(image):
                return None
            symmetries.append(image)
            for x in orbit:
                orbit += {image.get(x, x) for image in symmetries}.difference(orbit)
    return symmetries


def _singled_out(formula: Formula, colours: array, literal: int) -> array:
    colours = array("Q", colours)
    colours[formula.variables + literal] ^= 1
    return refined(formula, colours)


def _symmetry(
    formula: Formula, left: array, right: array
) -> Generator[None, None, Symmetry | None]:
    """Returns a map from `left`'s colouring to `right`'s that leaves all it can in place, or None.
    It never backtracks, so it may miss one."""
    for _ in range(DEEPEST):
        yield
        sources, images = defaultdict(list), defaultdict(list)
        for literal in differing(left, right):
            sources[left[formula.variables + literal]].append(literal)
            images[right[formula.variables + literal]].append(literal)
        if any(len(images[colour]) != len(literals) for colour, literals in sources.items()):
            return None
        if not (open_ := [colour for colour, literals in sources.items() if len(literals) > 1]):
            return {literals[0]: images[colour][0] for colour, literals in sources.items()}
        colour = max(open_, key=lambda colour: len(sources[colour]))
        left = _singled_out(formula, left, sources[colour][0])
        right = _singled_out(formula, right, images[colour][0])
    return None
