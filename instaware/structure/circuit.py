"""A formula as a circuit with few inputs."""

from array import array
from dataclasses import dataclass

from instaware.cnf.occurrences import Occurrences
from instaware.structure import confirm
from instaware.structure.definitions import Closure

MOST_INPUTS = 40  # beyond, enumeration would take days
LOOSE = 128  # inputs of a first choice, of which many may prove to be needless
WORK = 3000  # for each clause, at most


@dataclass(frozen=True)
class Circuit:
    """Each gate is a variable, with all of its clauses that hold only earlier variables. Every
    clause belongs to one gate, or to `constraints`, which hold only inputs."""

    inputs: list[int]
    gates: list[tuple[int, list[list[int]]]]
    constraints: list[list[int]]


def find_inputs(index: Occurrences) -> list[int] | None:
    """Returns few variables from which all others follow, if there are such."""
    closure, variables = Closure(index), index.formula.variables
    numbers = range(1, variables + 1)
    # Tools number a circuit forwards or backwards. If it is shuffled, inputs are the busiest.
    orders = [
        array("i", x)
        for x in (numbers, numbers[::-1], sorted(numbers, key=closure.degree, reverse=True))
    ]
    choices = list[list[int]]()
    for order in orders:
        closure.undo(0)
        choices += filter(
            None, [closure.assume_until(order, min(LOOSE, MOST_INPUTS + variables // 16))]
        )
    if not choices:
        return None
    best = _pruned(closure, min(choices, key=len), variables)
    if len(best) > MOST_INPUTS + 4:
        return None
    # One input fewer halves the enumeration, so the search for that goes by what it would take.
    limit = closure.work + int(index.formula.clauses * min(WORK, 2 ** (len(best) - 20)))
    while closure.work < limit and (fewer := _exchanged(closure, best, orders[2], limit)):
        best = fewer
    return best if len(best) <= MOST_INPUTS else None


def _pruned(closure: Closure, inputs: list[int], variables: int) -> list[int]:
    """Returns the inputs without those that follow from the others."""
    kept, rest = list[int](), list(inputs)
    closure.undo(0)
    while rest and len(kept) <= MOST_INPUTS + 4:
        candidate, size = rest.pop(0), closure.size
        taken = closure.assume_until(array("i", rest), LOOSE)
        needless = closure.size == variables
        closure.undo(size)
        if needless:
            rest = taken or []
        else:
            kept.append(candidate)
            closure.assume(candidate)
    return kept + rest


def _exchanged(closure: Closure, inputs: list[int], busiest: array, limit: int) -> list[int] | None:
    """Returns fewer inputs, if leading with another variable makes two of these needless."""
    for first in [x for x in busiest[: 2 * len(inputs) + 8] if x not in inputs]:
        for order in (inputs, inputs[::-1]):
            if closure.work >= limit:
                return None
            closure.undo(0)
            taken = closure.assume_until(array("i", [first, *order]), LOOSE) or busiest
            if len(taken) > len(inputs):
                continue
            if len(fewer := _pruned(closure, list(taken), len(busiest))) < len(inputs):
                return fewer
    return None


def circuit_of(index: Occurrences, inputs: list[int]) -> Circuit:
    """Returns the circuit, confirmed."""
    closure = Closure(index)
    inputs = closure.assume_until(array("i", inputs), len(inputs)) or []
    taken = set(inputs)
    outputs = [variable for variable in closure.order() if variable not in taken]
    place = dict.fromkeys(inputs, 0) | {variable: at for at, variable in enumerate(outputs, 1)}
    clauses = [list[list[int]]() for _ in range(len(outputs) + 1)]
    for clause in index.formula:
        clauses[max([place[abs(literal)] for literal in clause])].append(clause)
    gates = list(zip(outputs, clauses[1:], strict=True))
    confirm.circuit(index.formula.variables, inputs, gates)
    return Circuit(inputs, gates, clauses[0])
