"""Users' own text: the small files that they write, and showing it in a message."""

import os
from pathlib import Path

from instaware.errors import InstawareError

WARNING = "warning: "  # starts a note that matters even where the others are not shown
DETAIL = "detail: "  # starts one that is shown only with -v
STRUCTURE = "structure: "


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        text = Path(path).read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise InstawareError(f"{path}: {error.strerror}") from None
    if "\0" in text:
        raise InstawareError(f"{path}: not UTF-8 text; save it as UTF-8")
    return text


def one_line(text: str) -> str:
    """Line breaks and terminal escapes in a file's name stay visible text."""
    return text if text.isprintable() else ascii(text)[1:-1]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
