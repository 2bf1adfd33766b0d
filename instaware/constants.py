"""The constants of the model and the scheduler: for each, its meaning and then its source.

Sources: *theory* follows from an assumption that docs/architecture.md states; *validated* was chosen
by cross-validation on the prior's runs; *timed* comes from what a step takes on the reference
machine; a *guarantee* is promised by the manual; and a *guess* has only been seen to do no harm.
"""

# fmt: off

# The model. A tuple of four has a value for each degree of a parameter term, from 0 to 3.
COMPONENTS = 64, 28, 12, 5           # principal axes of the features that a term is multiplied with      validated
CONSTANT_SD = 1.2, 0.6, 0.4, 0.2     # prior deviation of a term's constant weight                        guess
FEATURE_SD = 0.08, 0.03, 0.02, 0.01  # prior deviation of its weight on a feature axis                    guess
SHARED_SD = 0.8, 0.7, 0.5, 0.25      # prior deviation of the part that similar instances share           guess
OWN_SD = 0.4, 0.15, 0.1, 0.05        # prior deviation of the part that is an instance's own              guess
GUESS_WEIGHT = 2, 0.15               # pseudo-instances behind those two: at least, and for each term     validated
OPTION_STEP = 0.15                   # the coordinate of a CDCL option that is not at its default         validated
OPTION_HARM = 0.025                  # prior mean of the log10 cost that such an option adds              validated
DIFFERENCE = 0.5, 2.0                # scale of a difference: between like engines, and ASlib's solvers   validated
TABLE_SHARPNESS = 1.6                # factor on feature distances, in a table of other solvers' runs     validated
SHRINK = 0.6                         # factor on the fitted variances of the feature weights              validated
SHARED, OWN = 1.8, 0.25              # factors on the fitted covariance, for the shared and own parts     validated
RELEVANCE = 3, 0.5, 0.05             # rounds, power and floor of the feature weighting in relevance.py   validated
NEIGHBOURS = 40                      # instances that the shared part is estimated from                   validated
REACH = 0.5                          # the feature distance at which similarity is 1/e                    validated
OWN_REACH = 0.3                      # a user's instance has the similarity to this power                 validated
CROWDING = 0.5                       # an instance among n similar ones has the weight n ** -CROWDING     guess
FOLLOWING = 0.8                      # correlation with the nearest neighbour is similarity to this power validated
FADING = 60                          # newer similar instances that cut an old one's similarity to 1/e    guess
DUPLICATE, DUPLICATES = 0.15, 8      # distance and number of near duplicates that replace the probes     guess
EXPONENTIAL_SD = 0.557               # deviation of log10 of an exponential run length                    theory
EXPONENTIAL_BIAS = 0.251             # log10 of its mean, less the mean of its log10                      theory
STEADY_FROM = 4000                   # variables from which local search has a noise of its own           guess
TAIL_DEGREES = 5                     # degrees of freedom of the Student t that plans are made on         guess
FAILURE_MEAN = -3.0                  # prior probit of a crash at the defaults                            guess
FAILURE_SD = 0.7, 4.0                # prior deviation of that, and of a parameter's effect on it         guess

# The scheduler.
PARTICLES = 512, 16384               # draws from the belief: at first, and at most                       timed
EFFECTIVE_PARTICLES = 64             # effective sample size below which four times as many are drawn     guess
SHORTLIST = 8                        # candidates of each engine whose index is computed                  timed
HORIZONS = 1, 3, 10, 30, 100         # numbers of slices that a run's index is taken over                 guess
LOCAL_TRUST = (0, 0.6), (1, 0.3)     # seconds of local search so far, and the factor on its index        validated
SWITCH_TRUST = 0.4                   # factor on the index of a CDCL run that does not lead               validated
CAUTION = 0.3, 1.0                   # deviations charged for leaving the default: local search, CDCL     validated
GROWTH = 0.25                        # a slice, as a share of the time spent                              guess
SHORTEST_SLICE = 0.005, 60e-9        # seconds, and more for each literal                                 timed
SET_UP = 0.001, 30e-9                # seconds to start a run, and more for each literal                  timed
COMPLETE_SHARE = 0.08                # least share of the time for the engines that refute                guarantee
DECISIVE_SHARE = 0.15                # least share of the time for symmetry, where it is found            guarantee
DECISIVE_TRUST = 1.0                 # seconds of symmetry that SWITCH_TRUST does not apply to            guess
DEFAULT_EVERY = 3                    # of so many runs that cannot be resumed, one is the default         guarantee
STOP_AFTER_SD = 2.3                  # deviations past its prediction at which such a run is stopped      guess
TRIAL_SPREAD = 0.5                   # share of the belief's spread that its first setting is drawn with  guess
TRIAL_CAP = 3                        # that trial's cap, in expected times of the best setting            guess
ANYTIME_SHARE = 0.9                  # share of the time left that a run for quality gets as its cutoff   guess
ANALYSIS_SHARE = 0.03                # share of the time, spent or expected, for finding structure        guarantee

# Exploration, which tries other settings on an instance after its answer.
RELATED = 0.5                        # similarity from which instances count as one family                guess
EXPLORING_SHARE = 0.5                # time for it at first, as a share of the family's mean cost         guess
EXPLORING_HALVED = 20                # instances of the family after which that share is halved           guess
RERUN = 1.3                          # the cap of such a run, in times the winner's cost                  guess
WORTH_A_TRY = 0.05                   # log10 of the least gain that it must promise                       guess

# The opening, which runs before the model is loaded.
MODEL_LOADING = 0.15                 # seconds that loading the model takes                               timed
OPENING = 0.004, 0.008               # seconds for each probe's setting, and for probSAT                  timed
CDCL_OPENING = 0.08                  # seconds that CaDiCaL goes on after its probe                       timed
SHORT_RUN = 20_000                   # under a limit of so many conflicts, the model is not loaded        timed
LARGE = 100_000                      # literals from which OPENING is too short to help                   timed
HUGE = 3_000_000                     # literals from which Kissat runs before any feature                 timed
HUGE_OPENING = 0.4e-6                # seconds of that run, for each literal                              timed
