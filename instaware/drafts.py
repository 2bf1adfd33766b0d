"""Writing a file so that a failure, or another writer, never leaves half of it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

DRAFT = r"\.draft-[0-9a-f]{8}-"  # what stands before the file's own name, suffixes and all


@contextlib.contextmanager
def drafted(path: Path) -> Iterator[Path]:
    draft = path.parent / f".draft-{os.urandom(4).hex()}-{path.name}"
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
