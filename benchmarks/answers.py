"""Every corpus file reads, no answer contradicts the index, and drat-trim accepts the proofs."""

import subprocess
import sys
from collections import Counter

from common import Parser, corpus_index, plain_copy

import instaware


def main():
    args = Parser(__doc__, "drat-trim").arguments()
    index, tally = corpus_index(args.corpus), Counter()
    settings = {"learn": False, "home": args.out / "no-store"}
    for file, result in zip(index, instaware.stream(index, time=0.3, **settings), strict=True):
        wrong = result.status != "UNKNOWN" and index[file]["status"] not in ("?", result.status)
        tally["wrong" if wrong or result.error else result.status] += 1
        proof = args.out / "proof.drat"
        if (
            result.status == "UNSAT"
            and instaware.solve(file, proof, time=10, **settings).status == "UNSAT"
        ):
            check = subprocess.run(
                [args.drat_trim, plain_copy(file, args.out), proof], capture_output=True
            )
            tally["proof verified" if b"s VERIFIED" in check.stdout else "wrong"] += 1
    print(dict(tally))
    sys.exit("wrong" in tally)


if __name__ == "__main__":
    main()
