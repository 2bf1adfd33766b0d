"""Memory for the kernels. Standard-library arrays, so that an easy solve never imports numpy."""

import mmap
from array import array

import cython
from cython.cimports.cpython.array import clone
from cython.cimports.libc.string import memset
from cython.cimports.posix.mman import madvise

HUGE_PAGE = cython.declare(cython.const[cython.size_t], 2097152)
HUGE_ADVICE = getattr(mmap, "MADV_HUGEPAGE", mmap.MADV_NORMAL)


def zeros(typecode: str, length: int) -> array:
    """A large one asks for huge pages, since the kernels touch it all over."""
    values = clone(array(typecode), length, False)
    size: cython.size_t = length * values.itemsize
    start: cython.size_t = values.buffer_info()[0]
    if size >= 2 * HUGE_PAGE:
        skipped: cython.size_t = -start % HUGE_PAGE
        madvise(cython.cast(cython.p_void, start + skipped), size - skipped, HUGE_ADVICE)
    if size:
        with cython.nogil:
            memset(cython.cast(cython.p_void, start), 0, size)
    return values


def address(values: array) -> cython.p_void:
    """Valid while `values` is alive and keeps its length."""
    return cython.cast(cython.p_void, cython.cast(cython.size_t, values.buffer_info()[0]))


def by_literal(values: array) -> cython.p_int:
    """The middle of an int array, so that signed literals index it directly."""
    middle: cython.size_t = (len(values) - 1) // 2
    return cython.cast(cython.p_int, address(values)) + middle
