"""Coordinates and terms for a space that nobody has studied."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations_with_replacement

from instaware.records import Params, Value
from instaware.space.parameters import Choice, Parameter

# The model's size grows with the square of the number of terms.
MOST_COORDINATES = 64
MOST_TERMS = 80
MOST_WITH_PRODUCTS = 40

Terms = tuple[tuple[int, ...], ...]
Axis = tuple[Parameter, Value | None]  # a scale; or one value of a choice without an order


def encoding(
    parameters: Sequence[Parameter], default: Params
) -> tuple[Callable[[Params], list[float]], Terms]:
    """The default is the origin, so the model is surest there, and leaves it only on evidence.
    An inactive parameter counts as its default."""
    axes: list[Axis] = [(p, None) for p in parameters if not isinstance(p, Choice) or p.ordered]
    scales = len(axes)
    for p in parameters:
        if isinstance(p, Choice) and not p.ordered:
            axes += [(p, value) for value in p.values if value != default[p.name]]
    size = min(len(axes), MOST_COORDINATES)
    terms: list[tuple[int, ...]] = [(), *((at,) for at in range(size))]
    terms += [(at, at) for at in range(min(scales, size))][: MOST_TERMS - len(terms)]
    for degree in (2, 3) if size < MOST_WITH_PRODUCTS else ():
        products = [
            term
            for term in combinations_with_replacement(range(size), degree)
            if term not in terms and not _vanishes([axes[at] for at in term])
        ]
        if len(terms) + len(products) > MOST_WITH_PRODUCTS:
            break
        terms += products
    # The more parameters there are, the less each is expected to matter.
    weight = min(0.75, (2 / max(len(parameters), 1)) ** 0.5)
    origins = [p.position(default[p.name]) for p, _ in axes]
    return partial(_encode, axes, origins, default, size, weight), tuple(terms)


def _vanishes(factors: list[Axis]) -> bool:
    """A product that holds one choice twice is zero, or says nothing new."""
    choices = [p.name for p, value in factors if value is not None]
    return len(set(choices)) < len(choices)


def _encode(
    axes: list[Axis],
    origins: list[float],
    default: Params,
    size: int,
    weight: float,
    params: Params,
) -> list[float]:
    coordinates = [0.0] * size
    for at, (p, value) in enumerate(axes):  # those beyond `size` share a coordinate
        if (given := params.get(p.name, usual := default[p.name])) != usual:
            step = 2 * (p.position(given) - origins[at]) if value is None else given == value
            coordinates[-1 - at % size if at >= size else at] += weight * step
    return coordinates
