"""From what callers hand over to formulas, and from folders to their files."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from instaware.cnf.dimacs import file_name, read_dimacs
from instaware.cnf.formula import NOT_LISTS, Formula
from instaware.deadline import Deadline
from instaware.errors import FormatError, InstawareError

# A path, an open file, clauses as lists of literals, a numpy array, a `pysat.formula.CNF`, or a `Formula`.
Source = str | os.PathLike[str] | IO[Any] | Iterable[Iterable[int]]
Selection = Callable[[list[str]], list[str]]  # which of a folder's files are instances
FORMULA_FILE = re.compile(r"[^.].*\.(cnf|dimacs)(\.(gz|bz2|xz))?", re.IGNORECASE | re.DOTALL)


def is_file(source: Any) -> bool:
    """Whether it is a path or an open file."""
    return isinstance(source, str | os.PathLike) or hasattr(source, "read")


def name_of(source: Any) -> str:
    return file_name(source) if is_file(source) else "<clauses>"


def load(source: Any, relaxed: bool = False, deadline: Deadline | None = None) -> Formula:
    if isinstance(source, str | os.PathLike):
        refuse_folder(name_of(source))
    if is_file(source):
        return read_dimacs(source, relaxed, deadline)
    if isinstance(source, Formula):
        return source
    if hasattr(source, "__array_interface__") and source.dtype != object:
        return Formula.from_array(source)
    # Solving only the plain clauses of pysat's other formula classes would be a wrong answer.
    if getattr(source, "atmosts", None) or hasattr(source, "soft"):
        raise FormatError("only plain CNF is supported: no cardinality constraints or weights")
    if isinstance(source, NOT_LISTS) or not isinstance(source, Iterable):
        raise FormatError(f"expected a path, an open file or clauses, not {type(source).__name__}")
    return Formula.from_clauses(source, getattr(source, "nv", 0))


def formula_files(files: list[str]) -> list[str]:
    return [file for file in files if FORMULA_FILE.fullmatch(os.path.basename(file))]


def refuse_folder(path: str, select: Selection = formula_files) -> None:
    if "\0" in path:
        raise InstawareError(f"{path}: a path cannot hold a zero byte; give one path a line")
    if os.path.isdir(path):
        if not os.access(path, os.R_OK):
            raise InstawareError(f"{path}: Permission denied")
        some = _instances(path, select)
        cause = "a folder; `instaware stream` takes one" if some else "no instances in this folder"
        raise InstawareError(f"{path}: {cause}")


def expand(sources: Any, select: Selection = formula_files) -> Iterator[Source]:
    """Each folder gives way to the instances under it, in natural order: 2 before 10."""
    many = [sources] if is_file(sources) else sources
    if isinstance(many, NOT_LISTS) or not isinstance(many, Iterable):
        raise FormatError(f"expected a path or a list of sources, not {type(many).__name__}")
    for source in many:
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):
            files = _instances(name_of(source), select)
            # A folder with none stays, so that reading it reports the mistake.
            yield from sorted(files, key=_natural) or [name_of(source)]
        else:
            yield source


def _instances(root: str, select: Selection) -> list[str]:
    """A folder that cannot be listed is among them, so that reading it reports that."""
    closed = list[OSError]()
    return select(list(_visible(root, closed.append))) + [error.filename for error in closed]


def _visible(root: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    """Linked folders too, each once; but not a link back into the root, or to above it."""
    seen, top = set(), os.path.realpath(root)

    def wanted(folder: str) -> bool:
        real = os.path.realpath(folder)
        back = os.path.islink(folder) and os.path.commonpath([real, top]) in (real, top)
        new = not back and real not in seen
        if new:
            seen.add(real)
        return new

    for folder, folders, names in os.walk(root, onerror=on_error, followlinks=True):
        folders[:] = [n for n in sorted(folders) if n[0] != "." and wanted(os.path.join(folder, n))]
        yield from (os.path.join(folder, name) for name in names if name[0] != ".")


def _natural(path: str) -> list[str | int]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", path))]
