cdef class Occurrences:
    cdef readonly object formula
    cdef object memory
    cdef int variables, clauses, pairs, most
    cdef int* literals
    cdef int* starts
    cdef int* first
    cdef int* clause
    cdef int* first_pair
    cdef int* pair_clause
    cdef int* partner
    cdef int* pair_entries
