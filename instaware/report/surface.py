"""Predicted runtime over SAPS's alpha and rho, with any measured runs on top."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from instaware.engines.local.saps_space import ALPHA, RHO
from instaware.learning.forecast import Forecast
from instaware.learning.layout import LOWEST_COST
from instaware.records import Params, Run, Setting


def draw_surface(axes: Axes, forecast: Forecast, others: Params, runs: Iterable[Run] = ()) -> None:
    """`others` gives psmooth and wp. A run under another psmooth is drawn at the rho that smooths
    as much, and left out if there is none."""
    alphas, rhos = (
        1 + np.geomspace(ALPHA.low - 1, ALPHA.high - 1, 40),
        np.linspace(RHO.low, RHO.high, 40),
    )
    grid = (Setting("saps", others | {"alpha": a, "rho": r}) for r in rhos for a in alphas)
    seconds = 10 ** (forecast.layout.terms(grid) @ forecast.belief.mean).reshape(
        len(rhos), len(alphas)
    )
    measured = defaultdict[tuple[float, float], list[Run]](list)
    for run in runs:
        if run.setting.engine == "saps" and others["psmooth"]:
            alpha, rho, psmooth = (
                float(run.setting.params[name]) for name in ("alpha", "rho", "psmooth")
            )
            if (equal := 1 - psmooth * (1 - rho) / float(others["psmooth"])) >= 0:
                measured[alpha, equal].append(run)
    typical = {
        at: 10 ** np.mean([math.log10(r.cost or LOWEST_COST) for r in cell])
        for at, cell in measured.items()
    }
    lowest = min([seconds.min(), *typical.values()])
    colours: dict[str, Any] = {
        "norm": LogNorm(lowest, max(min(seconds.max(), 300 * lowest), 10 * lowest)),
        "cmap": "viridis_r",
    }
    mesh = axes.pcolormesh(alphas - 1, rhos, seconds, shading="gouraud", **colours)
    for (alpha, rho), cell in measured.items():
        marker = "o" if 2 * sum(run.finished for run in cell) > len(cell) else "^"
        axes.scatter(
            alpha - 1, rho, 90, [typical[alpha, rho]], marker=marker, edgecolors="white", **colours
        )
    ticks = [1.02, 1.05, 1.1, 1.3, 1.6, 2.5]
    axes.set(xscale="log", xlabel="alpha", ylabel="rho", xlim=(alphas[0] - 1, alphas[-1] - 1))
    axes.set_xticks([tick - 1 for tick in ticks], map(str, ticks))
    axes.minorticks_off()
    axes.set_title(f"psmooth {others['psmooth']}, wp {others['wp']}", fontsize=9)
    axes.figure.colorbar(mesh, label="seconds, typical run", extend="max")
