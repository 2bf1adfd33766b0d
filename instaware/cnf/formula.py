"""A CNF formula as two flat arrays."""

import hashlib
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

lazy import numpy as np

from instaware.cnf.writer import lines
from instaware.errors import FormatError

# Several times the largest competition instances, and small enough for 32-bit offsets.
MAX_VARIABLES = 250_000_000
MAX_CLAUSES = 1_000_000_000
MAX_LITERALS = 2_000_000_000
# These iterate too, but their characters, bytes and keys are no literals.
NOT_LISTS = (str, bytes, bytearray, memoryview, Mapping)


@dataclass(frozen=True)
class Formula:
    """Clause `c` is `literals[starts[c]:starts[c + 1]]`. Kernels trust these arrays."""

    variables: int
    literals: array
    starts: array
    warnings: tuple[str, ...] = ()
    own_variables: int | None = None  # of a file with XOR lines; those after them are auxiliary
    cubes: tuple[list[int], ...] = ()  # of a `p inccnf` file: one of them must be true as well

    @classmethod
    def from_clauses(cls, clauses: Iterable[Iterable[int]], variables: int = 0) -> Formula:
        literals, starts = array("i"), array("i", [0])
        for number, clause in enumerate(clauses, 1):
            try:
                literals.fromlist(_literals(clause))
            except (TypeError, OverflowError) as error:
                raise FormatError(f"clause {number} is not a list of literals: {error}") from None
            starts.append(len(literals))
        if 0 in literals:
            raise FormatError("0 is not a literal; give clauses without DIMACS's closing 0")
        variables = max(variables, max(map(abs, literals), default=0))
        if variables > MAX_VARIABLES:
            raise FormatError(f"variable {variables} is past the limit of {MAX_VARIABLES:,}")
        return cls(variables, literals, starts)

    def with_units(self, units: Sequence[int]) -> Formula:
        """Returns a copy of the clauses, followed by a unit clause for each literal."""
        ends = array("i", range(len(self.literals) + 1, len(self.literals) + len(units) + 1))
        return Formula(self.variables, self.literals + array("i", units), self.starts + ends)

    @classmethod
    def from_array(cls, table: Any) -> Formula:
        """From numpy: a row for each clause, or one row in which each clause ends with 0."""
        if table.dtype.kind not in "iu" or table.ndim not in (1, 2):
            raise FormatError(
                f"an array of clauses holds integers in one or two dimensions, not {table.dtype}"
            )
        variables = max(int(table.max(initial=0)), -int(table.min(initial=0)))
        if variables > MAX_VARIABLES or table.size > MAX_LITERALS:
            raise FormatError(
                f"the array is past the limit of {MAX_VARIABLES:,} variables, or of literals"
            )
        if table.ndim == 2 and not table.all():
            raise FormatError("0 is not a literal; give clauses without DIMACS's closing 0")
        if table.ndim == 1 and table[-1:].any():
            raise FormatError("in a flat array, each clause must end with 0")
        if table.ndim == 1:
            ends = np.flatnonzero(table == 0)
            ends, table = ends - np.arange(len(ends)), table[table != 0]
        else:
            ends = table.shape[1] * np.arange(1, len(table) + 1)
        literals, starts = (
            array("i", np.asarray(x, np.intc).tobytes()) for x in (table, np.append(0, ends))
        )
        return cls(variables, literals, starts)

    @property
    def clauses(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[list[int]]:
        return (self.literals[start:end].tolist() for start, end in pairwise(self.starts))

    def digest(self) -> str:
        """Names the clauses, whatever the file's name, comments, spacing or compression."""
        digest = hashlib.sha256(self.starts)
        digest.update(self.literals)
        digest.update(repr(self.cubes).encode() if self.cubes else b"")
        return digest.hexdigest()[:32]

    def dimacs(self) -> str:
        return f"p cnf {self.variables} {self.clauses}\n" + lines(self.literals, self.starts)


def checked_literals(literals: Any) -> array:
    try:
        return array("i", _literals(literals))
    except (TypeError, OverflowError) as error:
        raise FormatError(f"not a list of literals: {error}") from None


def _literals(clause: Iterable[int]) -> list[int]:
    if type(clause) is not list:
        if isinstance(clause, NOT_LISTS):
            raise TypeError(f"it is of type {type(clause).__name__}")
        clause = list(clause)
    if bool in map(type, clause):
        raise TypeError("it holds True or False")
    return clause
