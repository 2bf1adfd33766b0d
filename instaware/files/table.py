"""CSV files, as programs and spreadsheets write them."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from xopen import xopen

from instaware.errors import InstawareError

MISSING = ("", "?", "na", "nan", "n/a", "null")  # cells, in lower case, that hold no value


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running the cell as a formula."""
    return "'" + cell if re.match(r"'*(\s*[=+\-@]|[\t\r])", cell) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def read_rows(
    path: str | os.PathLike[str], required: Iterable[str] = (), hint: str = ""
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not empty, with its line, by lower-case column name."""
    try:
        with xopen(path, "rt", encoding="utf-8-sig", newline="", threads=0) as file:
            numbered = enumerate(file)
            skipped, header = next(
                ((n, line) for n, line in numbered if line.strip(",; \t\r\n")), (0, "")
            )
            reader = csv.reader(chain([header], file), delimiter=max(",;\t", key=header.count))
            names = [name.strip().lower() for name in next(reader, [])]
            if twice := [name for name in names if name and names.count(name) > 1]:
                raise InstawareError(f"{path}:{skipped + 1}: two columns are called {twice[0]!r}")
            if absent := [name for name in required if name not in names]:
                raise InstawareError(f"{path}: no column {absent[0]!r}; {hint}")
            for cells in filter(lambda cells: "".join(cells).strip(), reader):
                line = skipped + reader.line_num
                if len(cells) < len(names) or any(cells[len(names) :]):
                    raise InstawareError(
                        f"{path}:{line}: {len(cells)} cells under {len(names)} columns"
                    )
                yield line, dict(zip(names, cells, strict=False))
    except UnicodeDecodeError:
        raise InstawareError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    except InstawareError:
        raise
    except Exception as error:  # each decompressor has its own exception classes
        raise InstawareError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
