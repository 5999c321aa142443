"""Every public name of the library has a numpydoc docstring whose example runs, and every result prints well."""

import dataclasses
import doctest
import inspect
import re
import typing

import pytest

import memlaw
from memlaw import multivariate
from memlaw.printing import printed

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name) for module in (memlaw, multivariate) for name in module.__all__
}
# The methods that the manual sends users to.
METHODS = {
    f"{owner.__module__}.{owner.__name__}.{name}": getattr(owner, name)
    for owner, names in [
        (memlaw.Forecaster, "start update predict forecast"),
        (memlaw.Differencer, "update"),
        (memlaw.Forecast, "interval"),
        (memlaw.Estimate, "residuals"),
        (memlaw.Export, "save"),
        (memlaw.Modes, "of"),
        (memlaw.Gate, "sigmoid sampled"),
        (memlaw.FisherHartwig, "at"),
        (multivariate.Forecast, "interval"),
        (multivariate.Heads, "exponential of_laws"),
        (multivariate.MatrixMemory, "of of_coefficients of_factors"),
        (multivariate.Sizing, "at meeting least"),
    ]
    for name in names.split()
}
_PRINTS = printed(type("Probe", (), {})).__repr__


def documented(docstring, *sections):
    """The names that these sections describe."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    text = "".join(body for title, body in zip(parts[1::2], parts[2::2], strict=True) if title in sections)
    return {
        name.lstrip("*")
        for line in re.findall(r"^(\S.*?)(?: :.*)?\n {4}\S", text, re.MULTILINE)
        for name in line.split(", ")
    }


def parameters_of(thing):
    if inspect.isabstract(thing):
        return set()
    return {name for name in inspect.signature(thing).parameters if name not in ("self", "cls")}


@pytest.mark.parametrize("name", PUBLIC | METHODS)
def test_it_has_a_numpydoc_docstring(name):
    thing = (PUBLIC | METHODS)[name]
    docstring = inspect.cleandoc(thing.__doc__ or "") + "\n"
    assert docstring.split("\n")[0].endswith("."), "It starts with a summary of one line."
    assert parameters_of(thing) <= documented(docstring, "Parameters", "Attributes")
    if not inspect.isclass(thing) and inspect.signature(thing).return_annotation is not None:
        assert "Returns\n-------" in docstring
    assert name in METHODS or "Examples\n--------\n>>>" in docstring


@pytest.mark.parametrize("name", PUBLIC | METHODS)
def test_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(
        inspect.cleandoc((PUBLIC | METHODS)[name].__doc__ or ""), {}, name, None, 0
    )
    assert not doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS).run(example).failed


def own_classes(hint):
    if inspect.isclass(hint) and hint.__module__.startswith("memlaw."):
        yield hint
    for each in typing.get_args(hint):
        yield from own_classes(each)


def test_every_result_type_is_exported_and_printed():
    functions = [each for each in (PUBLIC | METHODS).values() if not inspect.isclass(each)]
    waiting, seen = [each for one in functions for each in own_classes(typing.get_type_hints(one).get("return"))], set()
    while waiting:
        if (result := waiting.pop()) in seen or issubclass(result, memlaw.Law | memlaw.Unresolved):
            continue
        seen.add(result)
        assert result in PUBLIC.values(), result
        if result not in (memlaw.Forecaster, memlaw.Gate):
            assert result.__repr__ is _PRINTS, result
            waiting += [each for hint in typing.get_type_hints(result).values() for each in own_classes(hint)]
    assert {memlaw.Plan, memlaw.Check, memlaw.Wave, multivariate.Conditioning} <= seen


def test_a_result_prints_its_fields_briefly_and_as_text():
    plan = memlaw.plan(memlaw.Fractional(0.3), 1e-6)
    assert "context=ContextBudget(length=90000, gap=9.99998e-07, length_if_cut=" in repr(plan)
    assert max(map(len, repr(plan).splitlines())) <= 120 and "estimate" not in repr(plan)
    assert len(repr(memlaw.finite_predictor(plan.law, 10_000))) < 600
    note = dataclasses.replace(memlaw.Diagnostic("code", "message"), message="<script>")
    assert "<th>length</th>" in plan._repr_html_() and "&lt;script&gt;" in note._repr_html_()
