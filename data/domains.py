"""The domain of each family. Families of one domain are left out of training together."""

from pathlib import Path

import generators
import tools

GENERATED = generators.FAMILIES | tools.FAMILIES
# By the start of a family's name.
CORPUS = {
    "random": "uf uuf cbs rti lran sat0 unif jnh aim",
    "colouring": "flat sw100 swgcp gcp graph-coloring packing-color",
    "quasigroup": "qcp qwh",
    "planning": "blocksworld logistics hanoi planning-misc",
    "ramsey": "ptn",
    "circuit": "bf ssa comp-misc",
    "model-checking": "bmc hwmcc velev ctl-synthesis",
    "software": "llbmc qpr-bmp280 swv-gzip cbmc-float sygus-hd",
    "arithmetic": "bitverif smt-qfbv div-miter",
    "miter": "sort-miter braun-miter mult-miter cruxmiter",
    "factoring": "factoring-",
    "cryptography": "ascon crypto des-gss gus-md5 hamming md4 scheel sha1 stream-cipher vmpc",
    "parity": "parity dubois pret randkxor urquhart mod2c brent matrix-mult",
    "pigeons": "hole mchess randomG rphp pebbling",
    "csp": "ais ii sgi argumentation intervals competition-misc",
    "puzzles": "battleship edge-matching polyomino",
    "scheduling": "scheduling-misc",
    "biology": "bioinfo",
    "configuration": "daimler",
}
# Five folds of whole domains, with about as many application instances in each.
FOLDS = (
    ("biology", "miter", "quasigroup", "puzzles"),
    ("arithmetic", "planning", "parity", "ramsey"),
    ("model-checking", "circuit", "configuration", "colouring"),
    ("factoring", "scheduling", "random", "pigeons"),
    ("software", "cryptography", "csp"),
)


def domain(path):
    family = Path(path).parent.name
    if family in GENERATED:
        return GENERATED[family][0]
    return next(name for name, starts in CORPUS.items() if family.startswith(tuple(starts.split())))


def fold(path):
    return next(domains for domains in FOLDS if domain(path) in domains)
