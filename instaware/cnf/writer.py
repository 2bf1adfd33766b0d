"""Literals as text."""

from array import array

import cython
from cython.cimports.instaware.cnf.arrays import address
from cython.cimports.libc.string import memcpy

from instaware.cnf.arrays import zeros


def lines(literals: array, starts: array, prefix: bytes = b"", width: cython.long = 2**62) -> str:
    """Each clause on a line that ends in 0, or on as many as `width` calls for."""
    values = cython.cast(cython.p_int, address(literals))
    ends = cython.cast(cython.p_int, address(starts)) + 1
    clauses: cython.long = len(starts) - 1
    opening: cython.p_const_char = prefix
    indent: cython.long = len(prefix)
    memory = zeros("B", (12 + indent) * len(literals) + (2 + indent) * clauses)
    text = cython.cast(cython.p_char, address(memory))
    word = cython.declare(cython.char[13])
    size: cython.long = 0
    line: cython.long = 0
    clause: cython.long
    at: cython.long
    first: cython.long
    rest: cython.long
    with cython.nogil:
        for clause in range(clauses):
            for at in range(ends[clause - 1], ends[clause] + 1):
                literal: cython.long = values[at] if at < ends[clause] else 0
                first, rest = 12, abs(literal)
                word[12] = 32 if literal else 10
                while rest or first == 12:
                    first -= 1
                    word[first], rest = 48 + rest % 10, rest // 10
                word[first - 1] = 45
                first -= literal < 0
                if size - line + 12 - first > width:
                    text[size - 1], line = 10, size
                if size == line:
                    memcpy(text + size, opening, indent)
                    size += indent
                memcpy(text + size, word + first, 13 - first)
                size += 13 - first
            line = size
    return str(memoryview(memory)[:size], "ascii")
