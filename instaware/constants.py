"""The constants of the model and the scheduler: for each, its meaning and then its source.

Sources: *theory* follows from an assumption that docs/architecture.md states; *validated* was chosen
by cross-validation on the prior's runs; *timed* comes from what a step takes on the reference
machine; a *guarantee* is promised by the manual; and a *guess* has only been seen to do no harm.
"""

# fmt: off

# The model. A tuple has a value for each degree of a parameter term, from 0 to 3.
COMPONENTS = 64, 28, 12, 5           # feature axes that a term is multiplied with      validated
CONSTANT_SD = 1.2, 0.6, 0.4, 0.2     # of a term's weight before any data               guess
FEATURE_SD = 0.08, 0.03, 0.02, 0.01  # of its weight on a feature axis, likewise        guess
SHARED_SD = 0.8, 0.7, 0.5, 0.25      # of the part that similar instances share         guess
OWN_SD = 0.4, 0.15, 0.1, 0.05        # of the part that is an instance's own            guess
GUESS_WEIGHT = 2, 0.15               # instances that those count for: least, each term validated
OPTION_STEP = 0.15                   # a changed CDCL option's coordinate               validated
OPTION_HARM = 0.025                  # log10 cost that it adds, before any data         validated
DIFFERENCE = 0.5, 2.0                # scales that of like engines, and of algorithms   validated
TABLE_SHARPNESS = 1.6                # scales distances, in a table of others' runs     validated
SHRINK = 0.6                         # of fitted feature variances, as families agree   validated
SHARED, OWN = 1.8, 0.25              # of the fitted covariance, for the two parts      validated
RELEVANCE = 3, 0.5, 0.05             # its rounds, power and floor; see relevance.py   validated
NEIGHBOURS = 40                      # instances that the shared part is taken from     validated
REACH = 0.5                          # feature distance at a similarity of 1/e          validated
OWN_REACH = 0.3                      # power of the similarity, for a user's instance    validated
CROWDING = 0.5                       # power of the similar instances, that one counts  guess
FOLLOWING = 0.8                      # power of the similarity, that a neighbour leads  validated
FADING = 60                          # newer similar instances that fade one to 1/e     guess
DUPLICATE, DUPLICATES = 0.15, 8      # distance and number that stand in for probes     guess
EXPONENTIAL_SD = 0.557               # of log10 of an exponential run length            theory
EXPONENTIAL_BIAS = 0.251             # log10 of its mean, less the mean of its log10    theory
STEADY_FROM = 4000                   # variables; beyond, local search has own noise    guess
TAIL_DEGREES = 5                     # of freedom, of the Student t that is planned on  guess
FAILURE_MEAN = -3.0                  # probit of a crash at the defaults                guess
FAILURE_SD = 0.7, 4.0                # of that, and of a parameter's effect on it       guess

# The scheduler.
PARTICLES = 512, 16384               # draws from the belief, at first and at most      timed
EFFECTIVE_PARTICLES = 64             # below which there are four times as many         guess
SHORTLIST = 8                        # candidates of each engine that are scored        timed
HORIZONS = 1, 3, 10, 30, 100         # slices that a run's worth is judged over         guess
LOCAL_TRUST = (0, 0.6), (1, 0.3)     # seconds of local search, and its worth by then   validated
SWITCH_TRUST = 0.4                   # of a CDCL run's worth, against the leading one's validated
CAUTION = 0.3, 1.0                   # deviations against a change: local, and of CDCL  validated
GROWTH = 0.25                        # a slice, as a share of the time spent            guess
SHORTEST_SLICE = 0.005, 60e-9        # seconds, and more for each literal               timed
SET_UP = 0.001, 30e-9                # seconds to start a run, likewise                 timed
COMPLETE_SHARE = 0.08                # of the time, for the engines that refute         guarantee
DECISIVE_SHARE = 0.15                # of the time, for symmetry where it is found     guarantee
DECISIVE_TRUST = 1.0                 # seconds of it, that are worth their full chance  guess
DEFAULT_EVERY = 3                    # runs, where a run cannot be resumed              guarantee
PATIENCE = 2.3                       # standard deviations before such a run is stopped guess
TRIAL = 0.5, 3                       # its trial's share of the spread, and cap         guess
ANYTIME_SHARE = 0.9                  # of the time left, as a quality run's cutoff      guess
ANALYSIS_SHARE = 0.03                # of the time spent or expected, for structure     guarantee

# Exploration, which tries other settings on an instance after its answer.
RELATED = 0.5                        # similarity, from which instances are of a family guess
EXPLORING = 0.5, 20                  # of the mean cost; relatives that halve that      guess
RERUN = 1.3                          # times the winner's cost, that such a run may take guess
WORTH_A_TRY = 0.05                   # log10 of the least gain that it must promise     guess

# The opening, which runs before the model is loaded.
MODEL_LOADING = 0.15                 # seconds that this takes                          timed
OPENING = 0.004, 0.008               # seconds for each probe's setting, and probSAT    timed
CDCL_OPENING = 0.08                  # seconds that CaDiCaL goes on after its probe     timed
SHORT_RUN = 20_000                   # conflicts, that are not worth that for a limit   timed
LARGE = 100_000                      # literals; beyond, those are too short to help    timed
HUGE = 3_000_000                     # literals; beyond, features cost more than that   timed
HUGE_OPENING = 0.4e-6                # seconds of Kissat a literal, before features     timed
