cdef void* address(object values) except? NULL
cdef int* by_literal(object values) except NULL
