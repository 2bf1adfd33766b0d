"""CryptoMiniSat's `x` lines as clauses."""

from array import array
from dataclasses import replace
from itertools import product

from instaware.cnf.formula import MAX_VARIABLES, Formula
from instaware.errors import FormatError

LONGEST = 4  # literals of one constraint; a longer one is cut into pieces with new variables


def with_parities(formula: Formula, lines: list[list[int]]) -> Formula:
    """Returns the formula with clauses which say that each line has an odd number of true literals."""
    own = top = max(formula.variables, max((abs(x) for line in lines for x in line), default=0))
    literals, starts = array("i", formula.literals), array("i", formula.starts)
    for line in lines:
        pieces, rest = [], list(line)
        while len(rest) > LONGEST:
            top += 1  # it stands for the XOR of the literals that are taken out
            pieces.append([-top, *(rest.pop() for _ in range(LONGEST - 1))])
            rest.append(top)
        pieces.append(rest)
        for piece in pieces:
            for signs in product((1, -1), repeat=len(piece)):
                if signs.count(-1) % 2 == 0:
                    literals.extend(
                        sign * literal for sign, literal in zip(signs, piece, strict=True)
                    )
                    starts.append(len(literals))
    if top > MAX_VARIABLES:
        raise FormatError(f"the XOR lines need variables past the limit of {MAX_VARIABLES:,}")
    return replace(formula, variables=top, literals=literals, starts=starts, own_variables=own)
