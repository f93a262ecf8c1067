"""How sharp are the worst cases, and the strip tester's bound on a sample? Prints two tables.

python benchmarks/worst_cases.py
"""

from time import perf_counter

import tlcore as tl
from tlcore.problems.noise import NOISES

SIGMOID, AVERAGING = tl.SigmoidClassifier(), tl.AveragingClassifier()
THIN = tl.StripTester(width=0.001)
PAIRS = {
    "Sigmoid, thin strips of degree 4": (SIGMOID, THIN, {}),
    "The same, `tolerance=0.04`": (SIGMOID, THIN, {"tolerance": 0.04}),
    "Ramp, the same strips": (SIGMOID, THIN, {"loss": "ramp"}),
    "Sigmoid, default strips": (SIGMOID, tl.StripTester(), {}),
    "Sigmoid, Gaussian": (SIGMOID, tl.Gaussian(), {}),
    "Averaging, thin strips of degree 4": (AVERAGING, THIN, {}),
    "Averaging, global moments of degree 8": (AVERAGING, tl.MomentTester(8), {}),
    "Low degree 8, moments of degree 16": (tl.LowDegreeClassifier(8), tl.MomentTester(16), {}),
    "Low degree 8, spectral of degree 4": (
        tl.LowDegreeClassifier(8),
        tl.SpectralTester(4, bound=1.5),
        {},
    ),
}


def timed(call, *arguments, **options):
    started = perf_counter()
    return call(*arguments, **options), perf_counter() - started


if __name__ == "__main__":
    tl.worst_case(AVERAGING, THIN, tolerance=1)  # compiles
    print("| Pair | opt | Attained | Proved | Seconds | To verify |\n" + "|---" * 6 + "|")
    for name, (learner, tester, options) in PAIRS.items():
        case, seconds = timed(tl.worst_case, learner, tester, **options)
        verified, checking = timed(case.verify)
        assert verified
        errors = f"{case.opt:.3f} | {case.attained:.4f} | {case.proved:.4f}"
        print(f"| {name} | {errors} | {seconds:.1f} | {checking:.2f} |", flush=True)

    print("\n| Noise | Error / `lower_bound` | Seconds |\n" + "|---" * 3 + "|")
    for noise in NOISES:
        X, y = tl.Problem(5, noise=noise, rate=0.05).sample(320_000, random_state=0)
        model = SIGMOID.fit(X, y)
        outcome, seconds = timed(tl.StripTester().test, X, y, model)
        print(f"| {noise} | {(1 - model.score(X, y)) / outcome.lower_bound:.2f} | {seconds:.1f} |")
