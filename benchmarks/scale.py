"""Time and peak memory of every public learner, tester and command, small and large.

    python benchmarks/scale.py [NAME ...]

Rows are Gaussian with a random planted direction and 7% Massart noise, unless a case says
otherwise. Each case is run once to compile, and then timed once at each size. Memory is the peak
of the resident size above its level before the call.
"""

import contextlib
import io
import sys
import tempfile
from functools import partial
from pathlib import Path
from threading import Event, Thread
from time import perf_counter

import numpy as np
import pandas as pd
import psutil

import tlcore as tl
from tlcore.cli.main import main


def noisy(n, d, marginal="gaussian", rate=0.07):
    rng = np.random.default_rng([n, d])
    return tl.Problem(d, marginal, "massart", rate, direction=rng.standard_normal(d)).sample(n, rng)


def fit(model, **problem):
    return lambda n, d: partial(model.fit, *noisy(n, d, **problem))


def test(tester, learner=None):
    """The verdict alone, or with a learner also the bound on opt."""

    def prepare(n, d):
        X, y = noisy(n, d)
        return partial(tester.test, X, *([y, learner.fit(X, y)] if learner else []))

    return prepare


def shift(learner):
    def prepare(n, d):
        X, y = noisy(n, d, rate=0)
        return lambda: learner.fit(X, y).test(X[: n // 10] * 1.01, joint_error=0)

    return prepare


def certify(n, d):
    return partial(tl.certify, *noisy(n, d), time_limit=10, progress=False)


def verify(n, d):
    return partial(certify(n, d)().verify, *noisy(n, d))


def command(n, d):
    X, y = noisy(n, d)
    path = Path(FOLDER.name, "table.csv")
    pd.DataFrame(X).assign(label=y).to_csv(path, index=False, float_format="%.6g")
    return partial(main, ["certify", str(path), "--label", "label", "--time-limit", "10"])


FOLDER = tempfile.TemporaryDirectory()
WIDE, NARROW = [(5000, 7), (2_000_000, 23)], [(5000, 3), (1_000_000, 7)]
SIGMOID = tl.SigmoidClassifier()
CASES = {
    "AveragingClassifier": (fit(tl.AveragingClassifier()), WIDE),
    "LocalizationClassifier": (fit(tl.LocalizationClassifier()), WIDE),
    "SigmoidClassifier": (fit(SIGMOID), WIDE),
    "OnlineGradientClassifier": (fit(tl.OnlineGradientClassifier()), WIDE),
    "SoftLocalizationClassifier": (fit(tl.SoftLocalizationClassifier()), WIDE),
    "RecentringClassifier": (fit(tl.RecentringClassifier()), NARROW),
    "LocalSearchClassifier": (fit(tl.LocalSearchClassifier()), WIDE),
    "NastyNoiseClassifier": (fit(tl.NastyNoiseClassifier()), NARROW),
    "RepeatedClassifier of sigmoids": (fit(tl.RepeatedClassifier(SIGMOID)), WIDE),
    "LowDegreeClassifier, degree 3": (fit(tl.LowDegreeClassifier()), [(5000, 3), (300_000, 7)]),
    "ExactClassifier": (fit(tl.ExactClassifier()), [(700, 2), (70_000, 3)]),
    "ExactPolynomialClassifier": (fit(tl.ExactPolynomialClassifier()), [(60, 2), (600, 2)]),
    "ExactIntersectionClassifier, clean labels": (
        fit(tl.ExactIntersectionClassifier(), rate=0),
        [(200, 2), (2000, 3)],
    ),
    "ExactDNFClassifier, hypercube": (
        fit(tl.ExactDNFClassifier(), marginal="hypercube"),
        [(500, 6), (200_000, 12)],
    ),
    "ExactTreeClassifier, hypercube": (
        fit(tl.ExactTreeClassifier(), marginal="hypercube"),
        [(500, 6), (200_000, 12)],
    ),
    "MomentTester, degree 4": (test(tl.MomentTester()), WIDE),
    "LiteralMomentTester, degree 2": (test(tl.LiteralMomentTester(2)), WIDE),
    "SpectralTester": (test(tl.SpectralTester()), WIDE),
    "SpectralFilter, Laplace": (fit(tl.SpectralFilter(), marginal="laplace"), NARROW),
    "StripTester, with bound": (test(tl.StripTester(), SIGMOID), WIDE),
    "UniversalTester, with bound": (test(tl.UniversalTester(), SIGMOID), WIDE),
    "SoftLocalizationTester, with bound": (
        test(tl.SoftLocalizationTester(), tl.SoftLocalizationClassifier()),
        WIDE,
    ),
    "RecentringTester, with bound": (
        test(tl.RecentringTester(), tl.RecentringClassifier()),
        NARROW,
    ),
    "NoiseTester": (test(tl.NoiseTester(), SIGMOID), [(20_000, 2), (1_000_000, 5)]),
    "RademacherTester, halfspaces": (
        test(tl.RademacherTester(tl.ExactClassifier())),
        [(1000, 2), (30_000, 2)],
    ),
    "HalfspaceShiftLearner": (shift(tl.HalfspaceShiftLearner()), WIDE),
    "SeparableShiftLearner": (shift(tl.SeparableShiftLearner()), [(1000, 3), (100_000, 7)]),
    "IntersectionShiftLearner": (shift(tl.IntersectionShiftLearner()), [(1000, 3), (100_000, 7)]),
    "MomentShiftLearner": (shift(tl.MomentShiftLearner()), NARROW),
    "TolerantShiftLearner": (shift(tl.TolerantShiftLearner()), NARROW),
    "DiscrepancyShiftLearner": (shift(tl.DiscrepancyShiftLearner()), NARROW),
    "TesterLearner": (fit(tl.TesterLearner()), [(5000, 7), (1_000_000, 13)]),
    "certify, 10 s limit": (certify, [(1000, 3), (1_000_000, 13)]),
    "Certificate.verify": (verify, [(1000, 3), (1_000_000, 13)]),
    "tlcore certify, 10 s limit": (command, [(1000, 3), (100_000, 60)]),
}


def measure(call):
    """Seconds, and megabytes of extra memory."""
    process, done, sizes = psutil.Process(), Event(), []

    def watch():
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    before, watcher = process.memory_info().rss, Thread(target=watch, daemon=True)
    watcher.start()
    started = perf_counter()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        call()
    seconds = perf_counter() - started
    done.set()
    return seconds, (max([before, *sizes]) - before) / 1e6


if __name__ == "__main__":
    print(
        "| Call | Small n × d | Seconds | Large n × d | Seconds | Extra MB |\n" + "|---" * 6 + "|"
    )
    for name, (prepare, (small, large)) in CASES.items():
        if sys.argv[1:] and not name.startswith(tuple(sys.argv[1:])):
            continue
        _, (quick, _), (slow, memory) = (measure(prepare(*size)) for size in (small, small, large))
        shapes = [f"{n:,}×{d}" for n, d in (small, large)]
        print(
            f"| {name} | {shapes[0]} | {quick:.3f} | {shapes[1]} | {slow:.2f} | {memory:.0f} |",
            flush=True,
        )
