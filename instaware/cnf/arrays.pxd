cdef void* address(object values) except? NULL
cdef int* by_literal(object values) except NULL

cdef enum:
    AHEAD = 32  # literals, from asking for a large array's entry to using it

cdef extern from *:
    int HAS_AVX2  # setup.py defines it
    void prefetch "__builtin_prefetch"(const void* entry) noexcept nogil
