"""The file that a proof goes to. It gets a whole proof or none, and destroys nothing else."""

import contextlib
import errno
import io
import os
import re
import select
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

from xopen import xopen

from instaware.cnf.sources import FORMULA_FILE
from instaware.deadline import Deadline
from instaware.errors import InstawareError

COMPRESSION = r"(?:\.(gz|bz2|xz))?$"
PROOF_FILE = re.compile(r"(?i)\.(drat|drup|rup|lrat|proof)" + COMPRESSION)
OTHER_FORMATS = re.compile(
    r"(?i)\.(lrup|lpr|frat|grat|pbp|veripb|l?idrup|lzma|lz4|zstd?|zip|7z)" + COMPRESSION
)
LINE = re.compile(rb"c( .*)?|(\d+ )?(d )?(-?\d+ )*0")
# A deletion, or the empty clause of DRAT or of LRAT.
ONLY_IN_PROOFS = re.compile(rb"(?m)^(\d+ )?d -?\d|^(0|\d+ 0( \d+)* 0)\s*\Z")
BINARY_END = re.compile(rb"(?:^|\0)a(?:[^\0]{1,5}\0[^\0]+)?\0(?:d[^\0]*\0)*\Z")  # the empty clause
BLOCK = 2**20  # bytes
POLL = 0.02  # seconds


class Proof:
    """Competing runs each write to a `spool`, and the one that refutes the formula is delivered."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        instance: str,
        lrat: bool | None = None,
        binary: bool = False,
        force: bool = False,
    ) -> None:
        """Refuses a name that cannot be honoured, and touches nothing yet. "-" is standard output."""
        if not isinstance(path, str | os.PathLike):
            raise InstawareError(f"the proof needs a path, not {type(path).__name__}")
        self.path, self._descriptor, self.binary = os.fsdecode(path), -1, binary
        if not self.path or "\0" in self.path:
            raise InstawareError(f"{path}: the proof needs a file name of its own")
        if other := OTHER_FORMATS.search(self.path):
            raise InstawareError(
                f"{path}: proofs are DRAT or LRAT, plain or as gz, bz2 or xz; not {other[1].upper()}"
            )
        named = bool((found := PROOF_FILE.search(self.path)) and found[1].lower() == "lrat")
        if named and lrat is False:
            raise InstawareError(f"{path}: a DRAT proof must not be named LRAT")
        self.lrat = named or bool(lrat)
        self.format = "LRAT" if self.lrat else "DRAT"
        with self._naming_errors():
            if not self.is_standard_output() and _is_precious(self.path, instance, force):
                raise InstawareError(
                    f"{path}: the proof would overwrite this file, which is not a finished proof. "
                    "Delete it or choose another name; to solve several files, use `instaware stream`"
                )

    def open(self, deadline: Deadline) -> None:
        """Empties the file, or waits for the reader of a named pipe."""
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK
        with self._naming_errors():
            if self.is_standard_output():  # opened anew, the `s` line would be written over it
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
        beside = self.path != "-" and os.path.isfile(self.path) and os.access(folder, os.W_OK)
        with self._naming_errors():
            return tempfile.TemporaryFile(dir=folder if beside else None)

    def deliver(self, spool: IO[bytes], deadline: Deadline) -> None:
        """Raises `Expired` if time runs out first, for then there is no proof to answer with."""
        spool.seek(0)
        sink: Any = _Sink(self._descriptor, deadline)
        packing = re.findall(COMPRESSION, self.path.lower())[0]
        with self._naming_errors():
            try:
                with xopen(sink, "wb", format=packing, threads=0) if packing else sink as file:
                    shutil.copyfileobj(spool, file, BLOCK)
            except BaseException:
                with contextlib.suppress(OSError):
                    if not self.is_standard_output():
                        os.ftruncate(self._descriptor, 0)
                raise
            self.close()  # a network disk may say only now that it is full

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    def is_standard_output(self) -> bool:
        with contextlib.suppress(OSError):
            return self.path == "-" or os.path.samestat(os.stat(self.path), os.fstat(1))
        return False

    @contextlib.contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise InstawareError(f"{self.path}: its reader left before the proof ended") from None
        except OSError as error:
            raise InstawareError(f"{self.path}: {error.strerror}") from None


def lrat_step(numbers: list[int], binary: bool) -> bytes:
    """Returns an addition that has no negative number."""
    if not binary:
        return " ".join(map(str, numbers)).encode() + b"\n"
    step = bytearray(b"a")
    for number in numbers:
        number *= 2
        while number > 127:
            step.append(128 | number & 127)
            number >>= 7
        step.append(number)
    return bytes(step)


class _Sink(io.RawIOBase):
    """Writes all that it is given, but does not wait past the deadline for a full pipe."""

    def __init__(self, descriptor: int, deadline: Deadline) -> None:
        self._descriptor, self._deadline, self._poller = descriptor, deadline, select.poll()
        self._poller.register(descriptor, select.POLLOUT)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        block = memoryview(data)
        while block:
            self._deadline.check()
            with contextlib.suppress(BlockingIOError):
                if self._poller.poll(1000 * POLL):
                    block = block[os.write(self._descriptor, block) :]
        return len(data)


def _is_proof(path: str) -> bool:
    """A file is one by its name, or by holding what only a proof does."""
    if PROOF_FILE.search(path):
        return True
    try:
        with xopen(path, "rb", threads=0) as file:
            start = end = file.read(BLOCK)
            if not re.findall(COMPRESSION, path.lower())[0]:
                file.seek(max(len(start), os.path.getsize(path) - BLOCK))
            while block := file.read(BLOCK):
                end = end[-BLOCK:] + block
    except Exception:  # each decompressor has its own exception classes
        return False
    if b"\0" in start:  # each step starts with a letter, and an addition of LRAT has a second part
        kinds = [part[:1] for part in start.split(b"\0")[:-1]]
        whole = all(
            kind in (b"a", b"d") or before == b"a" for before, kind in pairwise([b"", *kinds])
        )
        return whole and bool(BINARY_END.search(end[-BLOCK // 16 :]))
    lines = start.splitlines()[:-1]  # the last may be cut short
    return all(map(LINE.fullmatch, lines)) and bool(ONLY_IN_PROOFS.search(end))


def _is_precious(path: str, instance: str, force: bool) -> bool:
    if not (os.path.isfile(path) and os.path.getsize(path)):
        return False
    if os.path.exists(instance) and os.path.samefile(path, instance):
        return True
    return not force and (
        bool(FORMULA_FILE.fullmatch(os.path.basename(path))) or not _is_proof(path)
    )
