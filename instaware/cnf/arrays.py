"""Memory for the kernels. Standard-library arrays, so that an easy solve never imports numpy."""

import mmap
from array import array

import cython
from cython.cimports.cpython.array import clone
from cython.cimports.libc.string import memset
from cython.cimports.posix.mman import madvise

LARGE = 2**22  # bytes
HUGE_PAGES = getattr(mmap, "MADV_HUGEPAGE", mmap.MADV_NORMAL)


def zeros(typecode: str, length: int) -> array:
    values = clone(array(typecode), length, False)
    size: cython.size_t = length * values.itemsize
    advise(values)
    if size:
        start = address(values)
        with cython.nogil:
            memset(start, 0, size)
    return values


def advise(values: array) -> None:
    """Asks for huge pages for a large array, since the kernels touch it all over. The advice
    covers its spare room too, so that it can still grow in place."""
    size = values.__sizeof__() - array.__basicsize__
    if size >= LARGE:
        start: cython.size_t = values.buffer_info()[0]
        before: cython.size_t = start % mmap.PAGESIZE
        madvise(cython.cast(cython.p_void, start - before), before + size, HUGE_PAGES)


def address(values: array) -> cython.p_void:
    """Valid while `values` is alive and keeps its length."""
    return cython.cast(cython.p_void, cython.cast(cython.size_t, values.buffer_info()[0]))


def by_literal(values: array) -> cython.p_int:
    """The middle of an int array, so that signed literals index it directly."""
    middle: cython.size_t = (len(values) - 1) // 2
    return cython.cast(cython.p_int, address(values)) + middle
