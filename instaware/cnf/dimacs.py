"""DIMACS CNF as people save it. What could mean two formulas is refused, with the cause."""

import codecs
import contextlib
import io
import os
import re
from collections.abc import Iterator
from typing import IO, Any, NoReturn

from xopen import xopen

from instaware.cnf.formula import MAX_CLAUSES, MAX_LITERALS, MAX_VARIABLES, Formula
from instaware.cnf.scanner import Scanner
from instaware.cnf.xor import with_parities
from instaware.deadline import Deadline
from instaware.errors import FormatError, InstawareError

MAX_BYTES = 32 * 2**30
CHUNK = 2**18
LONGEST_HEADER = 1000
XOR_LINE = re.compile(rb"x[^\r\n]*")
OTHER_FORMATS = {
    "WCNF (MaxSAT)": rb"p\s+wcnf\b|h\s+-?\d",
    "QDIMACS (QBF)": rb"[ae]\s+\d",
    "XNF": rb"p\s+xnf\b",
}


def read_dimacs(
    source: str | os.PathLike[str] | IO[Any],
    relaxed: bool = False,
    deadline: Deadline | None = None,
) -> Formula:
    """Reads a plain, gz, bz2 or xz file, by its path or open in either mode. "-" is standard
    input."""
    name = file_name(source)
    reader = _Reader("<stdin>" if name == "-" else name)
    for chunk in _ascii(_chunks(source, reader.name)):
        if deadline:
            deadline.check()
        reader.feed(chunk)
    return reader.finish(relaxed)


def file_name(source: str | os.PathLike[str] | IO[Any]) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else "<file>"


class _Bytes(io.RawIOBase):
    """What is left of the caller's open file. Closing this leaves that open."""

    def __init__(self, file: IO[Any]) -> None:
        # A text file that has not been read yet need not be decoded, which a comment could upset.
        with contextlib.suppress(OSError):
            if isinstance(file, io.TextIOWrapper) and file.tell() == 0:
                file = file.buffer
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(max(len(buffer) // 4, 1))  # a character takes four bytes at most
        data = data.encode(errors="replace") if isinstance(data, str) else data
        buffer[: len(data)] = data
        return len(data)


def _opened(source: Any) -> IO[bytes]:
    """Without a name, so that xopen goes by the content."""
    if not isinstance(source, str | os.PathLike):
        return io.BufferedReader(_Bytes(source))
    return open(os.dup(0) if source == "-" else os.open(source, os.O_RDONLY), "rb")


def _chunks(source: Any, name: str) -> Iterator[bytes]:
    try:
        with _opened(source) as raw, xopen(raw, "rb", threads=0) as file:
            while chunk := file.read(CHUNK):
                yield chunk
    except ValueError as error:  # a file that is closed, open for writing, or wrongly decoded
        raise InstawareError(f"{name}: cannot be read: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has its own exception classes
        cause = getattr(error, "strerror", None) or f"damaged compressed data: {error}"
        raise InstawareError(f"{name}: {cause}") from None


def _ascii(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Drops a byte-order mark, and the zero bytes of the UTF-16 that PowerShell's `>` writes."""
    first = next(chunks, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        decode = codecs.getincrementaldecoder("utf-16")("replace").decode
        yield decode(first).encode()
        yield from (decode(chunk).encode() for chunk in chunks)
    else:
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from chunks


class _Reader:
    def __init__(self, name: str) -> None:
        self.name = name
        self.scanner = Scanner()
        self.header: tuple[int, int] | None = None
        self.trailer: Scanner | None = None  # takes over after SATLIB's `%`
        self.incremental = False
        self.cubes: Scanner | None = None  # takes over at the first `a` of a `p inccnf` file
        self.opened = 0  # cubes
        self.parities: list[list[int]] = []
        self.carried = b""
        self.size = 0

    def fail(self, cause: str, line: int = 0) -> NoReturn:
        raise FormatError(
            f"{self.name}:{line or self.scanner.line + (self.cubes.line - 1 if self.cubes else 0)}: {cause}"
        )

    def feed(self, chunk: bytes) -> None:
        self.size += len(chunk)
        text, position = self.carried + chunk, 0
        while (position := (self.trailer or self.cubes or self.scanner).feed(text, position)) < len(
            text
        ):
            if not (self.trailer or self.incremental) and (xor := XOR_LINE.match(text, position)):
                if xor.end() == len(text):
                    break
                self.read_xor(xor[0])
                position = xor.end()
                continue
            rest = text[position : position + LONGEST_HEADER]
            line = rest.splitlines()[0]
            if line == rest and len(rest) < LONGEST_HEADER:
                break  # the line goes on in the next chunk
            position += self.read_word(line)
        self.carried = text[position:]
        if self.trailer and self.trailer.literals:
            self.fail("'%' ends the formula, but more clauses follow it")
        for what, count, limit in (
            ("bytes", self.size, MAX_BYTES),
            ("clauses", len((self.trailer or self.scanner).starts) - 1, MAX_CLAUSES),
            ("literals", len(self.scanner.literals), MAX_LITERALS),
        ):
            if count > limit:
                self.fail(f"the formula is past the limit of {limit:,} {what}")

    def read_word(self, line: bytes) -> int:
        """Handles what the scanner could not, and returns how many bytes that took."""
        word = line.split()[0]
        if word in (b"%", b"\x1a"):  # 0x1a is DOS's end of file
            self.trailer = self.trailer or Scanner()
            return 1
        if word == b"a" and self.incremental:
            self.end_cube()
            self.cubes, self.opened = self.cubes or Scanner(), self.opened + 1
            return 1
        for name, pattern in OTHER_FORMATS.items():
            if re.match(pattern, line):
                self.fail(f"this is {name}; only plain CNF is supported")
        if word == b"p":
            return self.read_header(line)
        shown = repr(word[:30].decode(errors="replace"))
        if re.fullmatch(rb"-?0*[1-9]\d*", word):
            self.fail(f"literal {shown} is past the limit of {MAX_VARIABLES:,} variables")
        self.fail(f"expected a literal but found {shown}; is this a DIMACS CNF file?")

    def end_cube(self) -> None:
        scanner = self.cubes or self.scanner
        if len(scanner.literals) > scanner.starts[-1] or (
            self.cubes and len(scanner.starts) - 1 != self.opened
        ):
            self.fail("each cube is 'a', literals and one 0, and no clause may follow the first")

    def read_xor(self, line: bytes) -> None:
        """CryptoMiniSat's form: an odd number of the literals is true."""
        found = re.fullmatch(rb"x\s*((?:-?[1-9]\d{0,8}\s+)*)0(\s+c.*|\s*)", line)
        if not found or len(self.scanner.literals) > self.scanner.starts[-1]:
            self.fail("an XOR line must stand alone, as 'x' and literals that end in 0")
        self.parities.append(list(map(int, found[1].split())))

    def read_header(self, line: bytes) -> int:
        found = re.match(rb"p\s+(?:cnf\s+(\d+)\s+(\d+)|inccnf)(?=\s|$)", line, re.IGNORECASE)
        if not found:
            self.fail("the header must read 'p cnf VARIABLES CLAUSES'")
        begun = self.header or self.incremental or self.parities or self.scanner.literals
        if begun or len(self.scanner.starts) > 1:
            self.fail("a header after the start of the formula; were two files joined?")
        if not found[1]:
            self.incremental = True
            return found.end()
        variables, clauses = self.header = int(found[1]), int(found[2])
        if variables > MAX_VARIABLES:
            self.fail(f"{variables} variables are past the limit of {MAX_VARIABLES:,}")
        if clauses > MAX_CLAUSES:
            self.fail(f"{clauses} clauses are past the limit of {MAX_CLAUSES:,}")
        rest = line[found.end() :].split()
        if rest and not rest[0].startswith(b"c") and b"0" not in rest:
            self.fail("the header has more than two numbers; is this WCNF (MaxSAT)?")
        return found.end()

    def finish(self, relaxed: bool) -> Formula:
        scanner, warnings = self.scanner, []
        last_line = max(1, scanner.line - (not self.carried))
        self.feed(b"\n")
        literals, starts = scanner.literals, scanner.starts
        if self.incremental:
            self.end_cube()
            last = self.cubes or Scanner()
            cubes = tuple(Formula(0, last.literals, last.starts))
            return Formula(max(scanner.highest, last.highest), literals, starts, cubes=cubes)
        variables, declared = self.header or (0, 0)
        if len(literals) > starts[-1]:
            if len(starts) + len(self.parities) != declared:
                self.fail("the last clause has no closing 0; is the file cut short?", last_line)
            warnings.append("the last clause has no closing 0")
            starts.append(len(literals))
        clauses = len(starts) - 1 + len(self.parities)
        counts = f"the header declares {declared} clauses but the file has {clauses}"
        if clauses > declared and scanner.empty_line:
            self.fail(
                "a lone 0 that no header counts: remove it, or count it as an empty clause",
                scanner.empty_line,
            )
        if not self.header:
            if not clauses:
                self.fail("no header and no clauses", last_line)
            warnings.append("there is no 'p cnf' header")
        elif clauses < declared and not relaxed:
            self.fail(f"{counts}; it may be cut short (--relaxed accepts it)", last_line)
        elif clauses != declared:
            warnings.append(counts)
        if self.header and scanner.highest > variables:
            warnings.append(f"the header declares {variables} variables but uses {scanner.highest}")
        formula = Formula(max(variables, scanner.highest), literals, starts, tuple(warnings))
        return with_parities(formula, self.parities) if self.parities else formula
