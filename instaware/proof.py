"""Opening the file that a DRAT proof goes to, without destroying anything else."""

import contextlib
import os
import re
from collections.abc import Iterator

from instaware.errors import InstawareError
from instaware.inputs import FORMULA_FILE

PROOF_SUFFIXES = (".drat", ".drup", ".rup", ".proof")
LINE = re.compile(rb"c( .*)?|(d )?(-?[1-9]\d* )*0")
SAMPLE = 2**20  # bytes


@contextlib.contextmanager
def proof_file(path: str | os.PathLike[str] | None, instance: str) -> Iterator[int | None]:
    if path is None:
        yield None
        return
    path = os.fspath(path)
    if path == "-" or path.endswith((".gz", ".bz2", ".xz")):
        raise InstawareError(f"{path}: the proof needs a file name of its own, uncompressed")
    try:
        if _is_precious(path, instance):
            raise InstawareError(
                f"{path}: the proof would overwrite this file, which is not a finished proof. "
                "Delete it or choose another name; to solve several files, use `instaware stream`"
            )
        # python-sat insists on a descriptor that can also be read.
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o666)
    except OSError as error:
        raise InstawareError(f"{path}: {error.strerror}") from None
    try:
        yield descriptor
    finally:
        # A stub that refutes nothing would look like a formula to the next call.
        with contextlib.suppress(OSError):
            if os.path.isfile(path) and not _is_proof(path):
                os.ftruncate(descriptor, 0)
        os.close(descriptor)


def _is_proof(path: str) -> bool:
    """By its name; or it is DRAT with the empty clause or, as text, at least a deletion."""
    if path.lower().endswith(PROOF_SUFFIXES):
        return True
    with open(path, "rb") as file:
        start = file.read(SAMPLE)
        file.seek(max(0, os.path.getsize(path) - SAMPLE))
        end = file.read()
    if start[:1] in (b"a", b"d") and end.endswith(b"\0a\0"):
        return True
    lines = start.splitlines()[:-1]  # the last may be cut short
    return all(map(LINE.fullmatch, lines)) and bool(re.search(rb"(?m)^d -?\d|^0\s*\Z", end))


def _is_precious(path: str, instance: str) -> bool:
    if not (os.path.isfile(path) and os.path.getsize(path)):
        return False
    if os.path.exists(instance) and os.path.samefile(path, instance):
        return True
    return bool(FORMULA_FILE.fullmatch(os.path.basename(path))) or not _is_proof(path)
