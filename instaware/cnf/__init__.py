"""Formulas as flat arrays: reading, simplifying, checking and writing them."""

import os
from importlib.machinery import EXTENSION_SUFFIXES

if not any(os.path.exists(f"{__path__[0]}/arrays{suffix}") for suffix in EXTENSION_SUFFIXES):
    raise ImportError(
        f"the kernels in {__path__[0]} are not compiled: run `pip install -e .` in the checkout, "
        "or start Python outside it to use an installed copy"
    )
