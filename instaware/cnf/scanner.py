"""The DIMACS reader's inner loop: numbers and comments. Any other word goes back to the caller."""

from array import array

import cython
from cython.cimports.instaware.cnf.arrays import address

from instaware.cnf.arrays import advise, zeros
from instaware.cnf.formula import MAX_VARIABLES

LIMIT = cython.declare(cython.long, MAX_VARIABLES)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_space(byte: cython.uchar) -> cython.bint:
    return byte == 32 or 9 <= byte <= 13


@cython.final
@cython.cclass
class Scanner:
    literals = cython.declare(object, visibility="readonly")
    starts = cython.declare(object, visibility="readonly")
    highest = cython.declare(cython.long, visibility="readonly")
    line = cython.declare(cython.longlong, visibility="readonly")
    # The line of the first empty clause; 0 when there is none.
    empty_line = cython.declare(cython.longlong, visibility="readonly")
    scratch: list
    in_comment: cython.bint
    previous: cython.uchar  # the last space seen: comments start lines, and CR LF is one end
    size: cython.longlong
    clause_start: cython.longlong

    def __init__(self) -> None:
        self.literals, self.starts = array("i"), array("i", [0])
        self.line, self.previous, self.scratch = 1, 10, [array("i")]

    def feed(self, text: bytes, position: cython.Py_ssize_t) -> int:
        """Scans from `position`; returns where it stopped: the end, or the start of a word that
        is not a literal or that the end of `text` may have cut."""
        data: cython.p_const_uchar = text  # bytes end in a NUL, which stops every inner loop
        end: cython.Py_ssize_t = len(text)
        if len(self.scratch[0]) <= end // 2:  # kept, because fresh pages cost more than scanning
            self.scratch = [zeros("i", end // 2 + 1024) for _ in range(2)]
        new_literals, new_starts = self.scratch
        literals = cython.cast(cython.p_int, address(new_literals))
        starts = cython.cast(cython.p_int, address(new_starts))
        count: cython.Py_ssize_t = 0
        clauses: cython.Py_ssize_t = 0
        highest: cython.long = self.highest
        value: cython.long
        negative: cython.long
        cursor: cython.Py_ssize_t
        digit: cython.uint
        with cython.nogil:
            while position < end:
                if self.in_comment:
                    while position < end and data[position] != 10 and data[position] != 13:
                        position += 1
                    self.in_comment = position == end
                    self.previous = 32
                    continue
                negative = data[position] == 45
                cursor = position + negative
                value = 0
                digit = data[cursor] - 48
                while digit < 10 and value <= LIMIT:
                    value = 10 * value + digit
                    cursor += 1
                    digit = data[cursor] - 48
                if cursor == position:
                    if is_space(data[position]):
                        self.pass_space(data[position])
                        position += 1
                        continue
                    between_clauses: cython.bint = self.clause_start == self.size + count
                    self.in_comment = data[position] == 99 and (
                        between_clauses or self.previous != 32
                    )
                    if self.in_comment:
                        continue
                    break
                if value > LIMIT or value < negative or not is_space(data[cursor]):
                    break
                if value:
                    literals[count] = (value ^ -negative) + negative
                    count += 1
                    highest = max(highest, value)
                else:
                    if self.clause_start == self.size + count and not self.empty_line:
                        self.empty_line = self.line
                    self.clause_start = self.size + count
                    starts[clauses] = self.clause_start
                    clauses += 1
                self.previous = 32
                self.pass_space(data[cursor])
                position = cursor + 1
        self.highest = highest
        self.size += count
        self.literals.frombytes(memoryview(new_literals)[:count].cast("B"))
        self.starts.frombytes(memoryview(new_starts)[:clauses].cast("B"))
        advise(self.literals)
        advise(self.starts)
        return position

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def pass_space(self, byte: cython.uchar) -> cython.void:
        if byte == 10 or byte == 13:
            self.line += byte == 13 or self.previous != 13
            self.previous = byte
