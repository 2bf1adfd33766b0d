"""Compiles the kernels: every module of the package that imports cython."""

import os
import platform
import shutil
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

X86 = platform.machine() in ("x86_64", "AMD64")
# The enumeration kernel again under other flags. One of them is chosen when it runs.
VARIANTS = {
    "scalar": ["-fno-tree-vectorize", "-fno-tree-slp-vectorize"],
    "avx2": ["-mavx2"] if X86 else [],
}
# These undo Python's own flags, which keep a register for profilers and define overflow.
OPTIMISED = ["-O3", "-g0", "-fomit-frame-pointer", "-fstrict-overflow", "-fno-wrapv"]
EVALUATE = Path("instaware/engines/structural/evaluate.py")


def kernel(module, source, flags=()):
    return Extension(
        ".".join(module.with_suffix("").parts),
        [str(source)],
        # Without fused multiply-adds a seed gives the same run on every processor.
        extra_compile_args=[*OPTIMISED, "-ffp-contract=off", *flags],
        define_macros=[
            # A kernel's small functions must all dissolve, whatever the compiler's size limits say.
            ("CYTHON_INLINE", "inline __attribute__((always_inline))"),
            ("HAS_AVX2", '__builtin_cpu_supports("avx2")' if X86 else "0"),
        ],
    )


kernels = [
    kernel(path, path)
    for path in sorted(Path("instaware").rglob("*.py"))
    if "\nimport cython\n" in path.read_text(encoding="utf-8")
]
for name, flags in VARIANTS.items():
    module = EVALUATE.with_stem(f"evaluate_{name}")
    (copy := Path("build/variants", module.name)).parent.mkdir(parents=True, exist_ok=True)
    kernels.append(kernel(module, shutil.copy2(EVALUATE, copy), flags))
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
