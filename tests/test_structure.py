"""Each structural engine against brute force, above all where the structure is nearly there."""

from itertools import combinations, product
from random import Random

import pytest
from helpers import brute_force, endless, holds, printed_model, run, save, unsatisfiable

import instaware
from instaware.cnf.formula import Formula
from instaware.cnf.occurrences import Occurrences
from instaware.engines.structural.enumeration import kernel
from instaware.engines.structural.program import Program
from instaware.store.database import Store
from instaware.structure import confirm
from instaware.structure.circuit import circuit_of, find_inputs

STRUCTURAL = "enumeration", "gauss", "matching", "symmetry", "cryptominisat"


def parity(variables, odd):
    return [
        [v * sign for v, sign in zip(variables, signs, strict=True)]
        for signs in product((1, -1), repeat=len(variables))
        if signs.count(-1) % 2 != odd
    ]


def gate(random, output, a, b, c):
    return random.choice(
        [
            [[-output, a], [-output, b], [output, -a, -b]],
            parity([output, a, b], 0),
            [[-c, -a, output], [-c, a, -output], [c, -b, output], [c, b, -output]],
        ]
    )


def circuit(random, cyclic=False):
    clauses = []
    for output in range(5, 12):
        earlier = [v for v in range(1, 12 if cyclic else output) if v != output]
        clauses += gate(
            random, output, *(v * random.choice((1, -1)) for v in random.sample(earlier, 3))
        )
    for _ in range(random.randrange(14)):
        clauses.append([v * random.choice((1, -1)) for v in random.sample(range(1, 12), 2)])
    return clauses


def linear_system(random):
    rows = [random.sample(range(1, 10), random.choice((3, 4))) for _ in range(10)]
    return [clause for row in rows for clause in parity(row, random.randrange(2))]


def pigeons(count, holes):
    rows = [[pigeon * holes + hole + 1 for hole in range(holes)] for pigeon in range(count)]
    return rows + [[-a, -b] for hole in zip(*rows, strict=True) for a, b in combinations(hole, 2)]


def few_pigeons(random):
    return pigeons(random.choice((3, 4, 4)), 3)


def cut_pigeons(random):
    """Two pigeons in four holes, which may all exclude each other, as 3-CNF."""
    clauses = pigeons(2, 4)
    clauses += random.randrange(2) * [[-a, -b] for a in range(1, 5) for b in range(5, 9)]
    return [[1, 2, 9], [-9, 3, 4], [5, 6, 10], [-10, 7, 8], *clauses[2:]]


def shared_holes(random):
    """A pigeon has two ways into each hole."""
    count = random.choice((2, 3, 3))
    rows = [[4 * pigeon + way for way in (1, 2, 3, 4)] for pigeon in range(count)]
    pairs = [(a, b) for one, other in combinations(rows, 2) for a in one for b in other]
    return rows + [[-a, -b] for a, b in pairs if a % 2 == b % 2]


def colouring(random):
    clauses = [[3 * v + 1, 3 * v + 2, 3 * v + 3] for v in range(4)]
    edges = [edge for edge in combinations(range(4), 2) if random.random() < 0.9]
    return clauses + [[-3 * a - k, -3 * b - k] for a, b in edges for k in (1, 2, 3)]


def nearly(random, clauses):
    """Half the time, drops a clause, changes a sign, or adds a literal or a clause."""
    at, other = random.randrange(len(clauses)), random.choice(random.choice(clauses))
    first, *rest = clause = clauses[at]
    changes = [[], [[-first, *rest]], [[*clause, other]], [clause, [-first, -other]]]
    return clauses[:at] + random.choice(changes + 4 * [[clause]]) + clauses[at + 1 :]


def shuffled(random, clauses):
    variables = sorted({abs(x) for clause in clauses for x in clause})
    names = {
        v: w * random.choice((1, -1))
        for w, v in enumerate(random.sample(variables, len(variables)), 1)
    }
    renamed = [[names[x] if x > 0 else -names[-x] for x in clause] for clause in clauses]
    return random.sample([random.sample(c, len(c)) for c in renamed], len(renamed))


def adders(bits, wrong_at=None):
    """The miter of two adders. With `wrong_at`, they differ if the inputs are that number."""
    clauses, top = [], 2 * bits

    def new(make):
        nonlocal top
        clauses.extend(make(top := top + 1))
        return top

    def both(a, b):
        return new(lambda o: [[-o, a], [-o, b], [o, -a, -b]])

    def differ(a, b):
        return new(lambda o: parity([o, a, b], 0))

    sums = []
    for swap in (False, True):
        carry, digits = both(1, 2), []
        for a in range(3, 2 * bits, 2):
            x, y = (carry, a) if swap else (a, a + 1)
            z = a + 1 if swap else carry
            digits.append(differ(half := differ(x, y), z))
            carry = -both(-both(x, y), -both(half, z))
        sums.append(digits)
    outputs = list(map(differ, *sums, strict=True))
    if wrong_at is not None:
        literals = [v if wrong_at >> (v - 1) & 1 else -v for v in range(1, 2 * bits + 1)]
        outputs.append(new(lambda o: [[o, *(-x for x in literals)], *([-o, x] for x in literals)]))
    return [*clauses, outputs]


@pytest.mark.parametrize(
    ("engine", "make", "answers"),
    [
        ("enumeration", circuit, {"SAT", "UNSAT"}),
        ("enumeration", lambda random: circuit(random, cyclic=True), {"SAT", "UNSAT"}),
        ("enumeration", few_pigeons, {"SAT", "UNSAT"}),
        ("gauss", linear_system, {"SAT", "UNSAT"}),
        ("cryptominisat", linear_system, {"SAT", "UNSAT"}),
        ("matching", few_pigeons, {"UNSAT"}),
        ("matching", shared_holes, {"UNSAT"}),
        ("matching", cut_pigeons, {"UNSAT"}),
        ("symmetry", cut_pigeons, {"SAT", "UNSAT"}),
        ("matching", colouring, {"UNSAT"}),
        ("symmetry", few_pigeons, {"SAT", "UNSAT"}),
        ("symmetry", colouring, {"SAT", "UNSAT"}),
    ],
)
def test_agrees_with_brute_force_on_near_misses(engine, make, answers):
    seen = set()
    for seed in range(30 if engine in ("symmetry", "cryptominisat") else 100):
        clauses = shuffled(random := Random(seed), nearly(random, make(random)))
        try:
            result = instaware.solve(clauses, engine=engine, learn=False)
        except instaware.InstawareError as error:
            assert any(x in str(error) for x in ("found nothing", "not decide", "no symmetry"))
            continue
        assert result.status == brute_force(clauses), seed
        assert result.status == "UNSAT" or holds(clauses, result.assignment)
        seen |= {result.status} if result.engine == engine else set()
    assert seen == answers


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("needle", [None, 0, 2**24 - 1, 0x5A3C96])
def test_enumeration_misses_no_input(needle, jobs):
    result = instaware.solve(adders(12, needle), engine="enumeration", jobs=jobs, learn=False)
    assert result.status == ("UNSAT" if needle is None else "SAT")
    if needle is not None:
        assert sum(1 << (x - 1) for x in result.assignment[:24] if x > 0) == needle


def test_the_builds_of_the_kernel_agree():
    index = Occurrences(Formula.from_clauses(clauses := adders(10, 0x9ABCD)))
    program = Program(circuit_of(index, find_inputs(index)))
    for variant in ("", "scalar"):
        found = kernel(variant).search(
            program.code, program.levels, program.memory(), 0, program.blocks
        )
        assert holds(clauses, list(program.assignment(found)))


AND = [[-3, 1], [-3, 2], [3, -1, -2]]
ROWS = [frozenset(row) for row in pigeons(3, 2)[:3]]
HOLES = [frozenset({1, 3, 5}), frozenset({2, 4, 6})]


def sets(clauses):
    return set(map(frozenset, clauses))


def swap(*pairs):
    return {s * x: s * y for a, b in pairs for x, y in ((a, b), (b, a)) for s in (1, -1)}


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        (lambda c: confirm.circuit(3, [1, 2], [(3, c)]), AND, AND[1:]),
        (lambda i: confirm.circuit(3, i, [(3, AND)]), [1, 2], [1]),
        (lambda c: confirm.parity(sets(c), [1, 2], True), [[1, 2], [-1, -2]], [[1, 2], [-1, 2]]),
        (lambda odd: confirm.contradiction([([1, 2], True), ([1, 2], odd)]), False, True),
        (lambda c: confirm.counting(sets(c), ROWS, HOLES), pigeons(3, 2), pigeons(3, 2)[:-1]),
        (lambda rows: confirm.counting(sets(pigeons(3, 2)), rows, HOLES), ROWS, ROWS[:2]),
        (lambda rows: confirm.counting(sets(pigeons(3, 2)), rows, HOLES), ROWS, 3 * ROWS[:1]),
        (
            lambda c: confirm.Residual(sets(c)).fix(1, frozenset({1, 2}), [swap((1, 2), (3, 4))]),
            pigeons(2, 2),
            [*pigeons(2, 2), [-1, -4]],
        ),
    ],
)
def test_the_check_refuses_what_does_not_follow(check, right, wrong):
    check(right)
    with pytest.raises(confirm.Unconfirmed):
        check(wrong)


def test_structure_is_chosen_and_named(tmp_path):
    file = save(tmp_path / "f.cnf", shuffled(Random(0), pigeons(17, 16)))
    done = run("solve", file, "-v", "--time=30")
    assert done.returncode == 20
    assert "17 at-least-one clauses that share 16 at-most-one groups" in done.stdout
    assert "17 at-least-one clauses" in run("predict", file).stdout


def test_only_engines_that_prove_run_for_a_proof(tmp_path):
    file = save(tmp_path / "f.cnf", pigeons(17, 16))
    assert run("solve", file, tmp_path / "p.drat", "--time=1.5").returncode == 0
    for engine in STRUCTURAL:
        done = run("solve", file, tmp_path / "p.drat", "--engine", engine)
        assert done.returncode == 1 and "cannot write a proof" in done.stderr


@pytest.mark.parametrize("seed", range(6))
def test_xor_lines_mean_odd_parity(seed, tmp_path):
    random = Random(seed)
    lines = [
        [v * random.choice((1, -1)) for v in random.sample(range(1, 9), random.randint(1, 7))]
        for _ in range(8)
    ]
    text = "".join(f"x{' '.join(map(str, line))} 0\n" for line in lines)
    (file := tmp_path / "x.cnf").write_text(f"p cnf 8 9\n1 2 3 0\n{text}")
    models = [
        true
        for true in map(set, product(*((v, -v) for v in range(1, 9))))
        if true & {1, 2, 3} and all(len(true.intersection(line)) % 2 for line in lines)
    ]
    done = run("solve", file)
    assert done.returncode == (10 if models else 20)
    assert not models or set(printed_model(done.stdout)) in models


def test_a_named_engine_is_predicted_and_learnt_by_its_analysis(home):
    pigeons = unsatisfiable(9)
    prediction = instaware.predict(pigeons, engine="matching")
    assert prediction.structure and prediction.log10_seconds < -1
    assert instaware.solve(pigeons, engine="matching").status == "UNSAT"
    assert next(Store(home).episodes()).features["found_matching"] < 0.1
    with pytest.raises(instaware.InstawareError, match="found nothing"):
        instaware.predict(endless(), engine="gauss")
