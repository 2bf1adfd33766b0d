ctypedef void (*Add)(void* solver, int literal) noexcept nogil
ctypedef int (*Ask)(void* solver, int literal, int flag) noexcept nogil
ctypedef int (*Solve)(void* solver) noexcept nogil
ctypedef void (*Connect)(void* solver, void* terminator) noexcept nogil
ctypedef unsigned char (*Test)(void* solver, int literal) noexcept nogil

# A C++ object with virtual functions, as CaDiCaL's Terminator is: it begins with their table.
cdef struct Terminator:
    void** table
    void* owner
    double due
