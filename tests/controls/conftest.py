"""A control breaks the subject of a claim, and requires that the claim is then not supported.

    @pytest.mark.control("averaging", "signal-term")
    def test_one_label_is_ignored(patch):
        patch.setattr(...)

The chapter's own code runs after the break, with its default parameters. Only the statements that
the named verdicts depend on are run. With ``--unbroken`` the break is undone first, and the claims
must be supported: this shows that the break, and nothing else, flips them. For a claim that is not
supported to begin with, ``condition=`` names the part of its criterion that must flip.
"""

import ast
import warnings
from pathlib import Path

import nbformat
import numpy as np
import pytest

from tlcore.polynomials import l1
from tlcore.study import Claim

CHAPTERS = Path(__file__).parents[2] / "chapters"
DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
MUTATORS = {"append", "extend", "update", "insert", "add", "sort", "fit", "setdefault"}


@pytest.fixture
def patch():
    """A monkeypatch, and a namespace whose entries replace the chapter's own definitions."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chapter = {}
        yield patch


@pytest.fixture
def least_squares():
    """A stand-in for ``solve_l1`` that fits in L2."""

    def solve(design, target, *_):
        coef = np.linalg.lstsq(design, target)[0]
        loss = np.abs(target - design @ coef).mean()
        return l1.L1Fit(coef, loss, loss, len(coef), 1, True)

    return solve


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    result = yield
    if mark := pyfuncitem.get_closest_marker("control"):
        chapter, *claims = mark.args
        patch, unbroken = pyfuncitem.funcargs["patch"], pyfuncitem.config.getoption("--unbroken")
        if unbroken:
            patch.undo()
            patch.chapter.clear()
        found = verdicts(chapter, claims, patch.chapter)
        for claim in claims:
            print(claim, *found[claim])
            verdict, evidence = found[claim]
            condition = mark.kwargs.get("condition")
            unmet = evidence.partition("Not met:")[2]
            held = condition not in unmet if condition else verdict == "supported"
            assert held == unbroken, (claim, verdict, evidence)
    return result


def verdicts(chapter, claims, replacements):
    notebook = nbformat.read(CHAPTERS / f"{chapter}.ipynb", 4)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    statements = [statement for cell in cells for statement in ast.parse(cell).body]
    namespace, found = {"In": cells, "__name__": "__main__"}, {}

    def record(claim, verdict, evidence, trials):
        found[claim.id] = verdict, evidence

    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        patch.setattr(Claim, "_record", record)
        for statement in needed(statements, claims):
            exec(compile(ast.Module([statement], []), chapter, "exec"), namespace)
            namespace.update(n_jobs=1)  # a worker process would not see the break
            namespace.update((k, v) for k, v in replacements.items() if k in namespace)
    assert set(replacements) <= set(namespace), "The break names something that did not run."
    return found


def needed(statements, claims):
    """The statements on which these claims' verdicts depend, in order."""
    subject, definitions, reads, targets = {}, {}, [], set()
    for place, statement in enumerate(statements):
        call = getattr(statement, "value", None)
        method = getattr(getattr(call, "func", None), "attr", None)
        if method == "claim":
            subject[statement.targets[0].id] = call.args[0].value
        elif method == "decide" and subject[call.func.value.id] in claims:
            targets.add(place)
        names = loaded(statement)
        # A function reads its globals when it is called, and not where it is defined.
        while more := set().union(*(definitions.get(name, set()) for name in names)) - names:
            names |= more
        reads.append(set() if isinstance(statement, ast.FunctionDef) else names)
        if isinstance(statement, DEFINITIONS):
            definitions[statement.name] = names
    assert len(targets) == len(claims), f"No single top-level decide for each of {claims}."

    wanted, kept = set(), []
    for place, statement in reversed(list(enumerate(statements))):
        bound, changed = written(statement)
        setup = isinstance(statement, ast.Import | ast.ImportFrom | ast.AnnAssign)
        if setup or place in targets or (bound | changed) & wanted:
            kept.append(statement)
            wanted = wanted - bound | reads[place]
            if isinstance(statement, ast.FunctionDef):
                wanted |= set().union(*map(loaded, [statement.args, *statement.decorator_list]))
    return kept[::-1]


def loaded(node):
    """The global names that a node reads."""
    names = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and not stores(n)}
    if isinstance(node, ast.AugAssign):
        names.add(root(node.target))
    if isinstance(node, ast.FunctionDef):
        names -= {n.arg for n in ast.walk(node.args) if isinstance(n, ast.arg)}
        names -= {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and stores(n)}
        names |= loaded(node.args)
    return names


def written(statement):
    """The names that a statement surely binds, and those that it may bind or alter."""
    if isinstance(statement, DEFINITIONS):
        return {statement.name}, set()
    if isinstance(statement, ast.Assign):
        nodes = [n for target in statement.targets for n in ast.walk(target) if stores(n)]
        return {n.id for n in nodes if isinstance(n, ast.Name)}, set(map(root, nodes))
    local = {
        n for c in ast.walk(statement) if isinstance(c, ast.comprehension) for n in ast.walk(c)
    }
    changed = {root(n) for n in ast.walk(statement) if stores(n) and n not in local}
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in MUTATORS:
            changed.add(root(node.func))
    return set(), changed


def stores(node):
    return isinstance(getattr(node, "ctx", None), ast.Store)


def root(node):
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", None)
