"""Writing a file so that a failure, or another writer, never leaves half of it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from instaware.errors import InstawareError

DRAFT = r"\.draft-[0-9a-f]{8}-"  # what stands before the file's own name, suffixes and all


@contextlib.contextmanager
def drafted(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields the path to write to. A pipe or a device is written as it is, and a link is kept."""
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)
        return
    final = Path(os.path.realpath(path))
    draft = final.parent / f".draft-{os.urandom(4).hex()}-{final.name[-50:]}"
    try:
        yield draft
        with contextlib.suppress(FileNotFoundError):
            draft.chmod(final.stat().st_mode)  # a private file stays private
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def output(path: str | os.PathLike[str]) -> Iterator[Path]:
    """As `drafted`, for a file that the user asked for: a failure is an error that names it."""
    try:
        if not os.fspath(path):
            raise FileNotFoundError("the name is empty")
        with drafted(path) as draft:
            yield draft
    except OSError as error:
        cause = error.strerror or error
        raise InstawareError(f"cannot write {os.fspath(path)!r}: {cause}") from None
