import gzip
from pathlib import Path
from random import Random

import pytest
from helpers import brute_force, easy, formulas, run, save, unsatisfiable
from hypothesis import assume, given, settings

import instaware

import generators


def conflicts(clauses, assumed):
    """Whether unit propagation from the `assumed` literals meets a conflict."""
    true, changed = set(assumed), True
    if any(-x in true for x in true):
        return True
    while changed:
        changed = False
        for clause in clauses:
            if true.isdisjoint(clause):
                unassigned = [x for x in clause if -x not in true]
                if not unassigned:
                    return True
                if len(unassigned) == 1:
                    true.add(unassigned[0])
                    changed = True
    return False


def refutes(clauses, proof):
    """A plain forward DRAT checker. Like drat-trim, it ignores the deletion of units."""
    clauses = [set(clause) for clause in clauses]
    for line in proof.splitlines():
        *lemma, _ = map(int, line.removeprefix("d").split())
        if line.startswith("d"):
            if len(lemma) > 1 and set(lemma) in clauses:
                clauses.remove(set(lemma))
            continue
        negated = [-x for x in lemma]
        if not conflicts(clauses, negated) and not (
            lemma
            and all(
                conflicts(clauses, negated + [-x for x in other if x != -lemma[0]])
                for other in clauses
                if -lemma[0] in other
            )
        ):
            return False
        if not lemma:
            return True
        clauses.append(set(lemma))
    return False


def test_the_checker_rejects_what_does_not_follow():
    assert not refutes(unsatisfiable(3), "0\n")
    assert not refutes([[1, 2], [-1, 2]], "-2 0\n0\n")


@pytest.mark.parametrize("engine", ["auto", "cadical", "kissat"])
@pytest.mark.parametrize(
    "clauses",
    [
        unsatisfiable(5),
        [[1], [-1, 2], [-2]],
        [[1], []],
        [[61], [-61, 1, 2], *generators.ksat(Random(0), 3, 60, 5.5)],
    ],
)
def test_proofs_refute_the_original_formula(tmp_path, engine, clauses):
    done = run("solve", save(tmp_path / "f.cnf", clauses), tmp_path / "proof", "--engine", engine)
    assert done.returncode == 20 and refutes(clauses, (tmp_path / "proof").read_text())


@settings(max_examples=30)
@given(formulas)
def test_proofs_of_untidy_formulas(tmp_path, clauses):
    assume(brute_force(clauses) == "UNSAT")
    assert instaware.solve(clauses, tmp_path / "proof", learn=False).status == "UNSAT"
    assert refutes(clauses, (tmp_path / "proof").read_text())


@pytest.mark.parametrize("name", ["easy.cnf", "second.cnf", "second.txt"])
def test_a_proof_never_overwrites_a_formula(tmp_path, easy_file, name):
    before = save(tmp_path / name, easy()).read_bytes()
    done = run("solve", easy_file, tmp_path / name)
    assert done.returncode == 1 and (tmp_path / name).read_bytes() == before


def test_no_unsat_without_the_proof_that_was_asked_for(tmp_path):
    file = save(tmp_path / "f.cnf", unsatisfiable(4))
    assert run("solve", file, tmp_path / "no" / "p").returncode == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's /dev/full")
def test_a_full_disk_is_an_error_with_its_cause(tmp_path):
    done = run("solve", save(tmp_path / "f.cnf", unsatisfiable(4)), "/dev/full")
    assert done.returncode == 1 and "No space left" in done.stderr


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"p cnf 1 1\n1 0\n"),
        b"1 2 0\n-1 0\n",
        b"a,b\n1,2\n",
        b"data\0\0\0",
        b"data".ljust(512, b"\0") + b"abstract".ljust(512, b"\0"),  # as tar begins
        b"3\n1\n0\n",
    ],
)
def test_a_proof_overwrites_nothing_but_a_proof(tmp_path, easy_file, content):
    (other := tmp_path / "other").write_bytes(content)
    with pytest.raises(instaware.InstawareError, match="not a finished proof"):
        instaware.solve(easy_file, other)
    assert other.read_bytes() == content


def test_a_proof_replaces_earlier_ones_of_any_name(tmp_path):
    (proof := tmp_path / "out").write_bytes(b"a\x02\x04\x00a\x00")  # binary, as Kissat writes it
    for clauses in (easy(), easy(), unsatisfiable(4), unsatisfiable(4)):
        result = instaware.solve(clauses, proof, engine="cadical", learn=False)
    assert result.status == "UNSAT" and refutes(clauses, proof.read_text())


def test_a_cluster_is_not_asked_for_a_proof(tmp_path):
    with pytest.raises(instaware.InstawareError, match="cannot write a proof"):
        instaware.solve(unsatisfiable(4), tmp_path / "p", cluster="tcp://127.0.0.1:1")
