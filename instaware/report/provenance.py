"""How a report was made."""

import os
import platform
from datetime import UTC, datetime
from typing import Any

from instaware import __version__
from instaware.portfolio.options import Options


def provenance(options: Options, **given: Any) -> dict[str, Any]:
    """`given` are the call's own arguments. The machine is described, and not named."""
    names = "seed", "time", "jobs", "engine", "prior"
    return {
        "version": __version__,
        "made": datetime.now(UTC).isoformat(timespec="seconds"),
        "machine": f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}",
        "target": options.scenario.name,
        "objective": options.scenario.objective,
        **{name: getattr(options, name) for name in names},
        "params": {name: str(value) for name, value in options.params.items()},
        **given,
    }
