import warnings
from random import Random

import ConfigSpace as cs
import numpy as np
import pytest

from instaware.errors import InstawareError
from instaware.learning.layout import Layout
from instaware.records import Setting
from instaware.space.climb import climb
from instaware.space.encoding import MOST_TERMS
from instaware.space.pcs import read_pcs

OLD = """
mode {fast, slow, exact} [fast]   # a comment
depth [1, 1000][10]il
noise [0, 0.5] [0.1]
rate [0.001,1] [0.01] l
restart {0,1}[1]

Conditionals:
depth | mode in {slow, exact}
rate | mode in {exact}
rate | restart in {1}
Forbidden:
{mode=slow, restart=0}
"""
NEW = """
rate | mode == exact && restart != 0
mode categorical {fast, slow, exact} [fast]
depth integer [1, 1000] [10] log
noise real [0, 0.5] [0.1]
rate real [0.001, 1] [0.01] log
restart categorical {0, 1} [1]
depth | mode == slow || mode == exact
{mode=slow, restart=0}
"""


def space_of(text):
    return read_pcs(text, "x.pcs")


@pytest.mark.parametrize("text", [OLD, NEW, OLD.replace("\n", "\r\n").replace(" ", "\t")])
def test_dialects_mean_the_same(text):
    space, random = space_of(text), Random(0)
    assert space.complete({}) == {"mode": "fast", "noise": 0.1, "restart": 1}
    samples = [space.sample(random, {}) for _ in range(600)]
    samples += [other for s in samples[:50] for other in space.neighbours(s, random, {})]
    for s in samples:
        assert ("depth" in s) == (s["mode"] != "fast")
        assert ("rate" in s) == (s["mode"] == "exact" and s["restart"] == 1)
        assert (s["mode"], s["restart"]) != ("slow", 0) and 0 <= s["noise"] <= 0.5
    depths = [s["depth"] for s in samples[:600] if "depth" in s]
    assert {*map(type, depths)} == {int} and 20 < np.median(depths) < 50  # the root of 1000


def test_samples_are_legal_by_configspaces_own_reader():
    with warnings.catch_warnings(action="ignore"):
        from ConfigSpace.read_and_write import pcs

        theirs = pcs.read(OLD.splitlines())
    space, random = space_of(OLD), Random(1)
    for _ in range(100):
        s = space.sample(random, {})
        assert cs.Configuration(theirs, s | {"restart": str(s["restart"])})["mode"] == s["mode"]


def test_ordinals_compare_by_their_order():
    space = space_of("heat ordinal {cold, mild, hot} [mild]\nfan {a, b} [a]\nfan | heat > mild")
    assert [("fan" in space.complete({"heat": x})) for x in ("cold", "mild", "hot")] == [0, 0, 1]


def test_an_inactive_parent_is_not_unequal():
    space = space_of("a {x, y} [x]\nb {p, q} [q]\nc {0, 1} [0]\nb | a == y\nc | b != p")
    assert [len(space.complete({"a": a})) for a in "xy"] == [1, 3]


def test_numbers_are_numbers_and_keep_their_spelling():
    space = space_of("c {0.10, 1e-6, 2} [0.1]")
    assert space.default == {"c": 0.1} and space.parameters[0].ordered
    assert [space.texts(space.parse({"c": x}))["c"] for x in ("0.1", "1e-6")] == ["0.10", "1e-6"]


@pytest.mark.parametrize(
    "line",
    [
        "b [0, 1]",
        "b [0, 1] [2]",
        "b [1, 0] [0.5]",
        "b [0, 1] [0.5] l",
        "b [0, 1.5] [1] i",
        "b [0, nan] [0]",
        "b real [0, 1] [0.5] logarithmic",
        "b {x, y} [z]",
        "b {x, x} [x]",
        "b boolean {x, y} [x]",
        "a {x, y} [x]",
        "c | nobody in {x}",
        "c | a in {z}",
        "c | a is x",
        "c | c in {1}",
        "{a=x}",
        "{a=y, nobody=1}",
        "{a=y",
        "{(a > c) || c == 1}",
        "whatever",
    ],
)
def test_a_bad_line_is_named(line):
    with pytest.raises(InstawareError, match=r"^x\.pcs:3: \S"):
        space_of(f"a {{x, y}} [x]\nc {{1, 2}} [1]\n{line}\n")


def test_an_empty_file_is_refused():
    with pytest.raises(InstawareError, match="no parameter"):
        space_of("# nothing\n")


def test_a_changed_space_keeps_what_applies():
    former = {"a": 0.5, "gone": "x"}
    space = space_of("a [0, 0.6] [0.5]\nnew {p, q} [q]")
    assert space.adopt({"a": 0.2, "gone": "x"}, former) == {"a": 0.2, "new": "q"}
    assert space.adopt({"a": 0.9, "gone": "x"}, former) is None
    assert space.adopt({"a": 0.2, "gone": "y"}, former) is None


def test_the_basis_stays_bounded_and_sees_every_parameter():
    text = "".join(f"r{n} [0, 1] [0.5]\nc{n} {{a, b, c, d}} [a]\n" for n in range(40))
    space = space_of(text)
    layout = Layout({"t": space}, {"t"})
    near = list(space.neighbours(space.default, Random(0), {}))
    assert len(space.terms) <= MOST_TERMS
    assert layout.terms(Setting("t", params) for params in near)[:, 1:].any(1).all()


def test_climbing_finds_what_sampling_cannot():
    space = space_of("".join(f"c{n} {{a, b, c}} [a]\n" for n in range(30)))
    wanted = space.sample(Random(0), {})

    def score(candidates):
        return np.array([len(params.items() - wanted.items()) for params in candidates])

    assert wanted in climb(space, space.default, score, {}, Random(0), rounds=1)
