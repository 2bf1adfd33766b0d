"""Memory for the kernels. Standard-library arrays, so that an easy solve never imports numpy."""

from array import array

import cython


def zeros(typecode: str, length: int) -> array:
    return array(typecode, [0]) * length


def address(values: array) -> cython.p_void:
    """Valid while `values` is alive and keeps its length."""
    return cython.cast(cython.p_void, cython.cast(cython.size_t, values.buffer_info()[0]))


def by_literal(values: array) -> cython.p_int:
    """The middle of an int array, so that signed literals index it directly."""
    middle: cython.size_t = (len(values) - 1) // 2
    return cython.cast(cython.p_int, address(values)) + middle
