ctypedef void (*Add)(void* solver, int literal) noexcept nogil
ctypedef int (*Value)(void* solver, int literal, int flag) noexcept nogil
