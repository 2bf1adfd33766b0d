# Declarations for walk.py. The inline functions are here because Cython inlines across
# modules only from a .pxd file.

from instaware.cnf.occurrences cimport Occurrences

ctypedef struct ClauseSet:
    int size
    int* members
    int* place


cdef class Walk:
    cdef Occurrences index
    cdef list memory
    cdef unsigned long long generator
    cdef unsigned char* truth
    cdef ClauseSet unsatisfied
    cdef readonly long long steps, work, best_step
    cdef readonly int best

    cdef void* allocate(self, Py_ssize_t size) except? NULL
    cdef void search(self, long long work, long long steps) noexcept nogil


cdef inline unsigned int random_bits(Walk walk) noexcept nogil:
    # SplitMix64's state and mixing constants.
    walk.generator += 0x9E3779B97F4A7C15ULL
    cdef unsigned long long bits = walk.generator
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    return ((bits ^ (bits >> 27)) * 0x94D049BB133111EBULL) >> 32


cdef inline int random_below(Walk walk, int limit) noexcept nogil:
    return (<unsigned long long> random_bits(walk) * limit) >> 32


cdef inline void add(ClauseSet* clauses, int clause) noexcept nogil:
    clauses.place[clause] = clauses.size
    clauses.members[clauses.size] = clause
    clauses.size += 1


cdef inline void remove(ClauseSet* clauses, int clause) noexcept nogil:
    clauses.size -= 1
    cdef int last = clauses.members[clauses.size], place = clauses.place[clause]
    clauses.members[place] = last
    clauses.place[last] = place


cdef inline int true_literals(Walk walk, int clause, int* xor) noexcept nogil:
    # How many of a clause's literals are true, and the XOR of their variables.
    cdef int at, literal, trues = 0, variables = 0
    for at in range(walk.index.starts[clause], walk.index.starts[clause + 1]):
        literal = walk.index.literals[at]
        trues += walk.truth[literal]
        variables ^= (literal if literal > 0 else -literal) * walk.truth[literal]
    xor[0] = variables
    return trues
