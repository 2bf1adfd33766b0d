"""Evaluates a circuit on all its inputs, a block of assignments at a time.

setup.py compiles this once more for each kind of vector instruction.
"""

import cython
from cython.cimports.instaware.cnf.arrays import HAS_AVX2, address

WORDS = cython.declare(cython.const[cython.int], 32)  # of a block: 2 ** 11 assignments


def has_avx2() -> bool:
    return bool(HAS_AVX2)


def search(
    program: object, levels: object, memory: object, first: cython.ulonglong, end: cython.ulonglong
) -> int:
    """Returns the first assignment in blocks `first` to `end` that breaks no clause, or -1.

    `program` has five numbers for each operation: its kind, and the slots of its result and its
    operands. Slot 0 gets the assignments that break a clause, and slot 1 + i is bit i of the
    block's number. When bits up to i change, the operations from `levels[i]` on are done again.
    `memory` holds the slots, with the other inputs filled in.
    """
    code = cython.cast(cython.p_int, address(program))
    starts = cython.cast(cython.p_int, address(levels))
    slots = cython.cast(
        cython.p_ulonglong, (cython.cast(cython.size_t, address(memory)) + 63) & ~63
    )
    operations: cython.int = len(program) // 5  # type: ignore[arg-type]
    bits: cython.int = len(levels) - 1  # type: ignore[arg-type]
    found: cython.longlong = -1
    block: cython.ulonglong = first
    broken: cython.ulonglong
    changed: cython.int
    at: cython.int
    bit: cython.int
    with cython.nogil:
        while block < end and found < 0:
            changed = bits
            if block > first:
                changed = 0
                while not block >> changed & 1:
                    changed += 1
            for bit in range(min(changed + 1, bits)):
                for at in range(WORDS):
                    slots[WORDS * (1 + bit) + at] = -(block >> bit & 1)
            for at in range(starts[changed], operations):
                operate(code + 5 * at, slots)
            broken = ~cython.cast(cython.ulonglong, 0)
            for at in range(WORDS):
                broken &= slots[at]
            for at in range(64 * WORDS if ~broken else 0):
                if not slots[at // 64] >> at % 64 & 1:
                    found = 64 * WORDS * block + at
                    break
            block += 1
    return found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def operate(code: cython.p_int, slots: cython.p_ulonglong) -> cython.void:
    # The result is kept apart until the end, so that the compiler knows it overlaps no operand.
    result = cython.declare(cython.ulonglong[32])
    a, b, c = slots + WORDS * code[2], slots + WORDS * code[3], slots + WORDS * code[4]
    kind = code[0]
    at: cython.int
    if kind == 0:
        for at in range(WORDS):
            result[at] = a[at] & b[at]
    elif kind == 1:
        for at in range(WORDS):
            result[at] = a[at] & ~b[at]
    elif kind == 2:
        for at in range(WORDS):
            result[at] = a[at] | b[at]
    elif kind == 3:
        for at in range(WORDS):
            result[at] = a[at] ^ b[at]
    elif kind == 4:
        for at in range(WORDS):
            result[at] = (a[at] & b[at]) | (~a[at] & c[at])
    else:
        for at in range(WORDS):
            result[at] = (a[at] & b[at]) | ~(a[at] | c[at])
    out = slots + WORDS * code[1]
    for at in range(WORDS):
        out[at] = result[at]
