"""Opening the file that a DRAT proof goes to, without destroying anything else."""

import contextlib
import os
import re
from collections.abc import Iterator

from instaware.errors import InstawareError
from instaware.inputs import FORMULA_FILE


@contextlib.contextmanager
def proof_file(path: str | os.PathLike[str] | None, instance: str) -> Iterator[int | None]:
    if path is None:
        yield None
        return
    path = os.fspath(path)
    if path == "-" or path.endswith((".gz", ".bz2", ".xz")):
        raise InstawareError(f"{path}: the proof needs a file name of its own, uncompressed")
    try:
        if os.path.isfile(path) and os.path.getsize(path) and _is_formula(path, instance):
            raise InstawareError(
                f"{path}: the proof would overwrite this formula; "
                "to solve several files, use `instaware stream`"
            )
        # python-sat insists on a descriptor that can also be read.
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o666)
    except OSError as error:
        raise InstawareError(f"{path}: {error.strerror}") from None
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _is_formula(path: str, instance: str) -> bool:
    if os.path.exists(instance) and os.path.samefile(path, instance):
        return True
    with open(path, "rb") as file:
        header = re.search(rb"(?m)^\W*p\s+cnf\s", file.read(2**20))
    return bool(header or FORMULA_FILE.fullmatch(os.path.basename(path)))
