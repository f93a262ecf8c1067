import io
import json
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from markdown_it import MarkdownIt
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from scipy.stats import binomtest, ttest_1samp
from threadpoolctl import threadpool_info, threadpool_limits

import tlcore as tl
from tlcore.study import Study, literal, mean, rate, slope
from tlcore.study.book import downloads, execution, ledger
from tlcore.study.book.execution import ChapterFailed, book_chapters, execute_stale, moved_verdicts
from tlcore.study.book.render import render
from tlcore.study.output import as_csv
from tlcore.study.parameters import check_parameters
from tlcore.study.trials import run_trials

ROOT = Path(__file__).parents[2]
PARAMETERS = """seed: int = 0
trials: int = 3
n_jobs: int = 1
scheduler: str = ""
width: float = 0.1
sizes: list[int] = [1, 2]
column: str = "007"
shape: str = "round"
"""


def guard(**injected):
    namespace = {}
    cells = [PARAMETERS, "# Parameters\n" + "".join(f"{k} = {v!r}\n" for k, v in injected.items())]
    exec("\n".join(cells), namespace)
    namespace.pop("__annotations__", None)  # Python 3.14 stores none
    return check_parameters(
        {**namespace, "In": cells}, {"width": (0, 1), "shape": ["round", "flat"]}
    )


def test_guard_converts_what_papermill_passes_as_text():
    values = guard(width="1e-2", sizes="[3,4]", trials=1e3)
    assert (values["width"], values["sizes"], values["trials"]) == (0.01, [3, 4], 1000)


@pytest.mark.parametrize(
    ("injected", "message"),
    [
        ({"sead": 1}, "Did you mean 'seed'.*trials, n_jobs"),
        ({"seed": 1.5}, "whole number"),
        ({"seed": -1}, "must lie in"),
        ({"width": 2}, "must lie in"),
        ({"width": float("1e-3"), "sizes": "3"}, "must be a list"),
        ({"sizes": [0, 1]}, "must lie in"),
        ({"shape": "square"}, "one of 'round', 'flat'"),
    ],
)
def test_guard_stops_a_bad_parameter(injected, message):
    with pytest.raises((ValueError, TypeError), match=message):
        guard(**injected)


def test_trials_depend_only_on_their_identity():
    def moment_error(rng, d):
        return {"error": tl.MomentTester().test(rng.standard_normal((500, d))).statistic}

    def run(dimensions=(2, 3), repeat=3, seed=0, **where):
        return run_trials(moment_error, {"d": dimensions}, seed=seed, repeat=repeat, **where)

    alone = run()
    assert alone.error.is_unique
    assert not set(alone.error) & set(run(seed=1).error)
    assert set(alone.error) < set(run(np.array([4, 3, 2]), repeat=5).error)
    pd.testing.assert_frame_equal(alone, run(n_jobs=2), check_exact=True)
    with LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        pd.testing.assert_frame_equal(
            alone, run(scheduler=cluster.scheduler_address), check_exact=True
        )


def test_threads_do_not_undo_each_others_limits():
    def strict(rng, wait):
        time.sleep(wait)  # meanwhile the shorter trial ends, and restores what it found
        with pytest.raises(UserWarning):
            warnings.warn("to be raised", stacklevel=1)
        return {"threads": max(pool["num_threads"] for pool in threadpool_info())}

    def run(wait):
        time.sleep(wait / 10)
        return run_trials(strict, {"wait": [wait]}, seed=0, repeat=1).threads[0]

    before = list(warnings.filters)
    with ThreadPoolExecutor(1) as pool:  # a thread owns a limit for as long as it lives
        raised = pool.submit(threadpool_limits, 2).result()
    with ThreadPoolExecutor(2) as pool:
        threads = list(pool.map(run, [0.1, 0.3]))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(raised.restore_original_limits).result()
    assert threads == [1, 1]
    assert warnings.filters == before


def test_a_script_sweeps_its_own_functions_and_exports_numbers():
    def scaled(x, by=1):
        return by * x

    class Halver:
        def __call__(self, x):
            return x / 2

    def sweep(*rules):
        study = Study("script", {"trials": 4})
        return study.run(lambda rng, rule: {"value": rule(rng.random())}, rule=iter(rules))

    runs = sweep(scaled, partial(scaled, by=2), Halver())
    assert list(runs.rule.unique()) == ["scaled", "functools.partial(scaled, by=2)", "Halver"]
    assert list(sweep(Halver()).value) == list(runs.value[-4:])
    with pytest.raises(ValueError, match="__name__"):
        sweep(lambda x: x, lambda x: -x)
    with pytest.raises(TypeError, match="namespace"):
        Study("script", seed=3)

    text = as_csv(runs.groupby("rule")[["value"]].agg(mean))
    exported = pd.read_csv(io.StringIO(text), index_col="rule").loc["scaled"]
    assert list(exported) == pytest.approx(list(vars(mean(runs.value[:4])).values()))
    assert list(exported.index) == ["value", "value low", "value high"] and "\r" not in text


def test_intervals_against_scipy_and_their_coverage():
    rng = np.random.default_rng(0)
    events, values = np.arange(30) < 4, rng.standard_normal(9)
    assert (rate(events).low, rate(events).high) == pytest.approx(binomtest(4, 30).proportion_ci())
    assert (mean(values).low, mean(values).high) == pytest.approx(
        ttest_1samp(values, 0).confidence_interval()
    )
    fits = [slope(np.arange(5), 2 * np.arange(5) + rng.standard_normal(5)) for _ in range(600)]
    assert np.mean([fit.low < 2 < fit.high for fit in fits]) == pytest.approx(0.95, abs=0.03)


def test_readers_text_stays_text():
    html = MarkdownIt().renderInline(literal("*a* `b` <i>c</i> [d](e) $f$"))
    assert ">*a* `b` &lt;i&gt;c&lt;/i&gt; [d](e) $f$<" in html
    assert "mathjax_ignore" in html


THEOREM = """# Toy

:::{prf:theorem} Parity
:label: theorem-toy
$2k$ is even {cite:p}`RV23`; see {py:class}`~tlcore.Outcome` and {prf:ref}`framework-3`.
:::"""


def write_chapter(root, last_line=""):
    body = f"""from tlcore.study import Study
study = Study("toy", globals())
claim = study.claim("even", source="here", statement="The seed is even.", criterion="It is.")
runs = study.run(lambda rng: dict(draw=rng.random()))
study.columns(dict(draw="A draw"))
claim.decide(supported=dict(even=seed % 2 == 0), contradicted=False, evidence="Seen.", trials=runs)
{last_line}"""
    cells = [
        new_markdown_cell(THEOREM),
        new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        new_code_cell(body),
        new_code_cell('study.columns(dict(draw="A later meaning"))'),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), root / "toy.ipynb")
    (root / "_toc.yml").write_text("format: jb-book\nroot: toy")


def test_execution_reuses_only_current_results(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(execution, "environment_key", cache(execution.environment_key))
    foreign = tmp_path / "jupyter" / "kernels" / "python3"
    foreign.mkdir(parents=True)
    (foreign / "kernel.json").write_text('{"argv": ["no-such-python"], "language": "python"}')
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "0")  # as outside a virtual environment
    local = {
        "mine.py": "import inner",
        "inner.py": "open('da' + 'ta').close()",
        "data": "1",
        "named.csv": "2",
    }
    for name, text in local.items():
        (tmp_path / name).write_text(text)
    write_chapter(tmp_path, "import mine; unopened = 'named.csv'")
    assert moved_verdicts(tmp_path, 1) == [
        "seed 1: even moved from supported to inconclusive. Seen. Not met: even."
    ]
    chapters, folder = book_chapters(tmp_path), tmp_path / "_build" / "executed"
    capsys.readouterr()
    (entry,) = json.loads(json.dumps(ledger.collect(execute_stale(chapters, folder, tmp_path))))
    assert "Executing 0 of 1" in capsys.readouterr().out
    assert entry["columns"]["draw"] == "A draw"
    assert '-r column 007 -p seed 0 -r shape round -p sizes "[1,2]"' in entry["command"]

    with monkeypatch.context() as patch:
        patch.setattr(execution, "_execute", lambda *_: ("toy", 0))
        for name, text in local.items():
            (tmp_path / name).write_text(f"{text} ")
            for results in (folder, tmp_path / "_build" / "seeds" / "1"):  # that one read bytecode
                execute_stale(chapters, results, tmp_path, None if results == folder else 1)
                assert "Executing 1 of 1" in capsys.readouterr().out, name
            (tmp_path / name).write_text(text)

    page = render(folder / "toy.ipynb", tmp_path / "my page.html").read_text("utf-8")
    assert all(part in page for part in ("Theorem 1", r"\(2k\)", "Rubinfeld", "Verdict on"))
    assert "{cite" not in page and (tmp_path / "my page_files/downloads/toy/even.csv").exists()
    with pytest.raises(ValueError, match="no outputs"):
        render(tmp_path / "toy.ipynb")
    with pytest.raises(ValueError, match="not a notebook"):
        render(tmp_path / "mine.py")

    write_chapter(tmp_path, "1 / 0")
    with pytest.raises(ChapterFailed, match="ZeroDivisionError"):
        execute_stale(chapters, folder, tmp_path)
    assert not (folder / "toy.key").exists()


def test_a_downloaded_notebook_is_plain_markdown_until_it_is_rendered():
    text = downloads.plain(THEOREM)
    assert text.split("\n\n")[1:] == [
        "**Theorem (Parity).**",
        "$2k$ is even [RV23]; see `tlcore.Outcome` and Framework 3.\n",
    ]
    assert downloads.myst(new_markdown_cell(text, metadata={"myst": THEOREM})) == THEOREM
    assert downloads.myst(new_markdown_cell("Edited", metadata={"myst": THEOREM})) == "Edited"


@pytest.mark.parametrize("path", book_chapters(ROOT), ids=lambda path: path.stem)
def test_chapters_are_stored_without_outputs_and_take_the_common_parameters(path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in code)
    assert "parameters" in code[0].metadata.tags
    assert all(f"{name}: " in code[0].source for name in ("seed", "trials", "n_jobs", "scheduler"))
    assert all(
        line.count("=") == 1 for line in code[0].source.splitlines()
    )  # or papermill hides it
