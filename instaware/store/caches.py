"""The files beside a store that hold a model, which can always be rebuilt from its runs."""

import contextlib
import re
import zlib
from pathlib import Path
from time import time

from instaware.files.drafts import DRAFT

NAME = re.compile(
    rf"(?P<draft>{DRAFT})?posterior-(?P<release>[0-9a-f]{{8}})-"
    r"(?:prior|blank|(?P<target>[0-9a-f]{8})[0-9a-f]{8})\.npz"
)
ABANDONED = 3600  # seconds, after which nobody is still writing a draft


def cache_path(
    folder: Path, release: object, prior: bool, target: tuple[str, object] | None
) -> Path:
    """`target` is a name, and whatever else that target's model depends on."""
    kind = "".join(map(_digest, target)) if target else "prior" if prior else "blank"
    return folder / f"posterior-{_digest(release)}-{kind}.npz"


def remove_caches(folder: Path, outdated_by: Path | None = None) -> None:
    """All of them; or abandoned drafts, other releases' and the same target's other ones."""
    current = outdated_by and NAME.fullmatch(outdated_by.name)
    for path in folder.glob("*posterior-*"):
        if path == outdated_by or not (found := NAME.fullmatch(path.name)):
            continue
        with contextlib.suppress(FileNotFoundError):
            if not current or found["release"] != current["release"]:
                outdated = True
            elif found["draft"]:
                outdated = time() - path.stat().st_mtime > ABANDONED
            else:
                outdated = bool(found["target"]) and found["target"] == current["target"]
            if outdated:
                path.unlink()


def _digest(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"
