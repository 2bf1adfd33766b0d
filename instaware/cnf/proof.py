"""The file that a DRAT proof goes to. It gets a whole proof or none, and destroys nothing else."""

import contextlib
import errno
import os
import re
import select
import stat
import tempfile
import time
from collections.abc import Iterator
from typing import IO

from instaware.cnf.sources import FORMULA_FILE
from instaware.deadline import Deadline
from instaware.errors import InstawareError

DRAT_SUFFIXES = (".drat", ".drup", ".rup", ".proof")
OTHER_FORMATS = re.compile(r"(?i)\.(lrat|lrup|lpr|frat|grat|pbp|veripb|l?idrup)$")
COMPRESSED = re.compile(r"(?i)\.(gz|bz2|xz|lzma|lz4|zstd?|zip|7z)$")
LINE = re.compile(rb"c( .*)?|(d )?(-?[1-9]\d* )*0")
BLOCK = 2**20  # bytes
POLL = 0.02  # seconds


class Proof:
    """Competing runs each write to a `spool`, and the one that refutes the formula is delivered."""

    def __init__(self, path: str | os.PathLike[str], instance: str) -> None:
        """Refuses a name that cannot be honoured, and touches nothing yet."""
        if not isinstance(path, str | os.PathLike):
            raise InstawareError(f"the proof needs a path, not {type(path).__name__}")
        self.path, self._descriptor = os.fsdecode(path), -1
        if self.path in ("", "-") or "\0" in self.path or COMPRESSED.search(self.path):
            raise InstawareError(f"{path}: the proof needs a file name of its own, uncompressed")
        if other := OTHER_FORMATS.search(self.path):
            raise InstawareError(f"{path}: proofs are DRAT, not {other[1].upper()}; name it .drat")
        with self._naming_errors():
            if not self._is_standard_output() and _is_precious(self.path, instance):
                raise InstawareError(
                    f"{path}: the proof would overwrite this file, which is not a finished proof. "
                    "Delete it or choose another name; to solve several files, use `instaware stream`"
                )

    def open(self, deadline: Deadline) -> None:
        """Empties the file, or waits for the reader of a named pipe."""
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK
        with self._naming_errors():
            if self._is_standard_output():  # opened anew, the `s` line would be written over it
                self._descriptor = os.dup(1)
            while self._descriptor < 0:
                deadline.check()
                try:
                    self._descriptor = os.open(self.path, flags, 0o666)
                except OSError as error:
                    if error.errno != errno.ENXIO or not stat.S_ISFIFO(os.stat(self.path).st_mode):
                        raise
                    time.sleep(POLL)

    def spool(self) -> IO[bytes]:
        """Returns a file without a name, on the disk that the user chose for the proof."""
        folder = os.path.dirname(os.path.realpath(self.path))
        beside = os.path.isfile(self.path) and os.access(folder, os.W_OK)
        with self._naming_errors():
            return tempfile.TemporaryFile(dir=folder if beside else None)

    def deliver(self, spool: IO[bytes], deadline: Deadline) -> None:
        """Raises `Expired` if time runs out first, for then there is no proof to answer with."""
        spool.seek(0)
        poller = select.poll()
        poller.register(self._descriptor, select.POLLOUT)
        with self._naming_errors():
            try:
                while block := memoryview(spool.read(BLOCK)):
                    while block:
                        deadline.check()
                        with contextlib.suppress(BlockingIOError):
                            if poller.poll(1000 * POLL):
                                block = block[os.write(self._descriptor, block) :]
            except BaseException:
                with contextlib.suppress(OSError):
                    if not self._is_standard_output():
                        os.ftruncate(self._descriptor, 0)
                raise
            self.close()  # a network disk may say only now that it is full

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    def _is_standard_output(self) -> bool:
        with contextlib.suppress(OSError):
            return os.path.samestat(os.stat(self.path), os.fstat(1))
        return False

    @contextlib.contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise InstawareError(f"{self.path}: its reader left before the proof ended") from None
        except OSError as error:
            raise InstawareError(f"{self.path}: {error.strerror}") from None


def _is_proof(path: str) -> bool:
    """A file is one by its name, or by holding DRAT with the empty clause or a deletion."""
    if path.lower().endswith(DRAT_SUFFIXES):
        return True
    with open(path, "rb") as file:
        start = file.read(BLOCK)
        file.seek(max(0, os.path.getsize(path) - BLOCK))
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
