import bz2
import csv
import gzip
import lzma
import re
import resource

import pytest
from helpers import TESTS, formulas, printed_model, run
from hypothesis import given
from hypothesis import strategies as st

from instaware import FormatError, InstawareError
from instaware.cnf import dimacs
from instaware.cnf.formula import Formula

with (TESTS / "dimacs" / "expected.tsv").open() as table:
    EXPECTED = list(csv.DictReader(table, delimiter="\t"))
CLEAN = "c a note\np cnf 12 3\n1 -12 0\n-3 10 2 0\n4 0\n"
CLAUSES = [[1, -12], [-3, 10, 2], [4]]


@pytest.fixture
def read(tmp_path):
    def read(data, name="f.cnf", **options):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return dimacs.read_dimacs(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["file"])
def test_forms_that_broke_other_solvers(case):
    done = run("solve", TESTS / "dimacs" / case["file"])
    assert done.returncode == {"SAT": 10, "UNSAT": 20, "ERROR": 1}[case["expected"]]
    if case["expected"] == "ERROR":
        assert case["file"] in done.stderr and done.stderr.count("\n") == 1
        assert not re.search("(?m)^s ", done.stdout)
    elif case["expected"] == "SAT":
        assert len(printed_model(done.stdout)) == int(case["variables"])
    assert ("warning" in done.stdout) == case["why"].startswith("warn")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.replace("note", "caf\xe9").encode("latin-1"),
        CLEAN.replace("0\n", "0 c why\n"),
        CLEAN.replace("-3 10", "-3\n  c inside 7 0\n10"),
        CLEAN.replace("3\n1", "3 1"),
        CLEAN + "%\n0\n\n",
        CLEAN + "\x1a",
        gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
        bz2.compress(CLEAN.encode()),
        lzma.compress(CLEAN.encode("utf-8-sig")),
    ],
)
@pytest.mark.parametrize("name", ["f.cnf", "f.cnf.gz"])
def test_saved_forms_read_like_the_clean_one(read, data, name):
    formula = read(data, name)
    assert (list(formula), formula.variables, formula.warnings) == (CLAUSES, 12, ())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("p cnf 2 1\r\n\r\n1 2.5 0\r\n", r":3: expected a literal but found '2.5'"),
        ("p cnf 2 1\n1 -0 0\n", r":2: .*'-0'"),
        ("p cnf 2 1\n1 - 2 0\n", r":2: .*'-'"),
        ("p cnf 2 1\n1-2 0\n", r":2: .*'1-2'"),
        ("p cnf 2 1\n1 c2 0\n2 0\n", r":2: .*'c2'"),
        ("p cnf 2 1\n1 \u22122 0\n", r":2: .*'\u22122'"),
        ("p cnf 2 1\n1 2 0\n\0\0\0\0", r":3: expected a literal"),
        ("p cnf 2 1\n-18446744073709551617 0\n", r":2: .*past the limit"),
        ("p cnf 2\n1 0\n", r":1: the header must read"),
        ("p cnf 2 1 9\n9 1 0\n", r":1: .*WCNF"),
        ("h 1 2 0\n3 1 0\n", r":1: .*WCNF"),
        ("p cnf 2 1\ne 1 2 0\n1 0\n", r":2: .*QDIMACS"),
        ("p cnf 2 1\nx -1 2\n", r":2: .*XOR"),
        (CLEAN + CLEAN, r":7: .*two files joined"),
        ("1 0\n% a comment?\n-1 0\n", r"expected a literal"),
        ("1 0\n%\n-1 0\n", r"more clauses follow"),
        ("1 2 0\n0\n", r":2: a lone 0"),
        ("1 0\n-1", r":2: .*cut short"),
        ("p cnf 2 3\n1 0\n", r":2: .*3 clauses but the file has 1.*--relaxed"),
        ("c only a comment\n", "no header and no clauses"),
    ],
)
def test_ambiguous_input_names_line_and_cause(read, data, message):
    with pytest.raises(FormatError, match=message):
        read(data)


def test_relaxed_accepts_missing_clauses_but_not_half_of_one(read):
    assert list(read("p cnf 2 3\n1 0\n", relaxed=True)) == [[1]]
    with pytest.raises(FormatError, match="cut short"):
        read("p cnf 2 3\n1 0\n-1", relaxed=True)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_cut_archives_are_refused(read, compress):
    with pytest.raises(InstawareError, match="damaged compressed data"):
        read(compress(CLEAN.encode())[:-5])


@given(formulas, st.integers(4, 40), st.sampled_from([" ", "\n", "\t ", "\r\n", "\nc 1 0\n"]))
def test_chunk_boundaries_change_nothing(read, monkeypatch, clauses, chunk, space):
    monkeypatch.setattr(dimacs, "CHUNK", chunk)
    clauses = [[1001 * x for x in clause] for clause in clauses]
    header, body = Formula.from_clauses(clauses).dimacs().split("\n", 1)
    assert list(read(header + "\n" + body.replace(" ", space))) == clauses


@given(
    st.lists(st.sampled_from(list(b"0123456789--  \n\n\rcp%\0\xff")), max_size=60),
    st.integers(4, 30),
)
def test_noise_is_refused_or_read_as_a_plain_split_reads_it(read, monkeypatch, noise, chunk):
    monkeypatch.setattr(dimacs, "CHUNK", chunk)
    try:
        formula = read(b"1 " + bytes(noise) + b"\n7 0\n")
    except FormatError:
        return
    words = re.sub(rb"c[^\r\n]*", b"", b"1 " + bytes(noise) + b"\n7 0\n").split()
    assert [x for clause in formula for x in [*clause, 0]] == list(map(int, words))


def test_endless_input_meets_the_size_limit(read, monkeypatch):
    monkeypatch.setattr(dimacs, "MAX_BYTES", 10**6)
    with pytest.raises(FormatError, match="1,000,000 bytes"):
        read(gzip.compress(b"\n" * 10**7))


@pytest.mark.parametrize(
    "text", ["p cnf 2000000000 1\n1 0\n", "p cnf 1 1\n2000000000 0\n", "p cnf 1 2000000000\n"]
)
def test_absurd_sizes_are_refused_within_a_gigabyte(text):
    done = run(
        "solve",
        input=text,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    assert done.returncode == 1 and "past the limit" in done.stderr


def test_compressed_standard_input():
    assert run("solve", input=lzma.compress(CLEAN.encode()), text=False).returncode == 10


def test_the_writer_agrees_with_a_plain_one():
    clauses = [[1, -250_000_000, 10], [], [-9], [100, -100]]
    plain = "".join(" ".join(map(str, [*clause, 0])) + "\n" for clause in clauses)
    assert Formula.from_clauses(clauses).dimacs() == f"p cnf 250000000 4\n{plain}"
