"""Compiles the kernels: every module of the package that imports cython."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

kernels = [
    Extension(
        ".".join(path.with_suffix("").parts),
        [str(path)],
        # Without fused multiply-adds a seed gives the same run on every processor.
        extra_compile_args=["-O3", "-g0", "-fno-wrapv", "-ffp-contract=off"],
        # A kernel's small functions must all dissolve, whatever the compiler's size limits say.
        define_macros=[("CYTHON_INLINE", "inline __attribute__((always_inline))")],
    )
    for path in sorted(Path("instaware").rglob("*.py"))
    if "\nimport cython\n" in path.read_text(encoding="utf-8")
]
directives = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "infer_types": True,
}
setup(
    ext_modules=cythonize(kernels, build_dir="build", compiler_directives=directives),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
