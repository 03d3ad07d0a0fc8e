"""Every name, parameter, flag and route of the release. Only compatible additions are allowed."""

import importlib

import pytest
from fastapi.testclient import TestClient
from released import surface
from released.hub import FIXTURES
from released.programs import handful, pinned

from handful import FewShotClassifier
from handful.cli import main
from handful.server import create_app

RELEASED = pinned("surface")

# Inner helpers that no package exported and no doc named, and that have no like today.
NOT_FORWARDED = {
    "handful.bench.trial.spelt",
    "handful.calibration.ridge.kernel",
    "handful.calibration.signals",
    "handful.cli.console.progress",
    "handful.cli.fit.fit_classifier",
    "handful.cli.label.Request",
    "handful.evaluation.splits.first_copies",
    "handful.jobs.fast.Lesson",
    "handful.jobs.output.label_column",
    "handful.jobs.review.Doubt",
    "handful.storage.fingerprint",
}


@pytest.mark.parametrize("path", RELEASED["names"])
def test_an_exported_name_takes_the_same_calls(path):
    assert list(surface.name_breaks(RELEASED["names"][path], surface.find(path))) == []


def test_each_function_and_class_imports_from_its_released_path():
    missing = []
    for path, names in RELEASED["modules"].items():
        try:
            module = importlib.import_module(path)
        except ImportError:
            missing.append(path)
        else:
            missing += [f"{path}.{name}" for name in names if not hasattr(module, name)]
    assert set(missing) == NOT_FORWARDED


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_takes_the_same_flags(command):
    today = surface.commands(main)[command]
    assert list(surface.command_breaks(RELEASED["commands"][command], today)) == []


def test_each_experiment_is_listed():
    assert set(RELEASED["experiments"]) <= set(handful("bench list").stdout.split())


def test_each_route_gives_the_same_reply(pinned_engine):
    classifier = FewShotClassifier.load(FIXTURES / "classifiers" / "default", model=pinned_engine)
    body = {"inputs": pinned("rows")["queries"]}
    with TestClient(create_app(classifier)) as client:
        for route, released in RELEASED["routes"].items():
            method, path = route.split()
            reply = client.request(method, path, json=body if method == "POST" else None)
            assert reply.status_code == 200, route
            if released is not None:
                assert_holds(reply.json(), released)


def assert_holds(today, released):
    """An object may gain keys."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert_holds(today[key], value)
    elif isinstance(released, list):
        for pair in zip(today, released, strict=True):
            assert_holds(*pair)
    else:
        assert today == pytest.approx(released, abs=1e-4)


@pytest.mark.parametrize(
    ("today", "compatible"),
    [
        (lambda a, b=1, *, c=2: 0, True),
        (lambda a=0, b=1, new=0, *, other=0, c=2: 0, True),
        (lambda a, b=1, c=2, **more: 0, True),
        (lambda a, new=0, b=1, *, c=2: 0, False),
        (lambda a, b=1, *, c=2, new: 0, False),
        (lambda renamed, b=1, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, b, *, c=2: 0, False),
        (lambda a, b=1, *, c=3: 0, False),
    ],
)
def test_the_check_of_parameters_allows_only_additions(today, compatible):
    released = surface.parameters(lambda a, b=1, *, c=2: 0)
    assert any(surface.parameter_breaks(released, surface.parameters(today))) != compatible


@pytest.mark.parametrize(
    ("today", "compatible"),
    [
        ({"-x": {"values": 1, "choices": ["a", "b", "c"]}, "--new": {"values": 0}}, True),
        ({"-x": {"values": 1}}, True),
        ({}, False),
        ({"-x": {"values": 0}}, False),
        ({"-x": {"values": 1, "choices": ["a"]}}, False),
        ({"-x": {"values": 1, "required": True}}, False),
        ({"-x": {"values": 1}, "--new": {"values": 1, "required": True}}, False),
    ],
)
def test_the_check_of_flags_allows_only_additions(today, compatible):
    released = {"-x": {"values": 1, "choices": ["a", "b"]}}
    assert any(surface.command_breaks(released, today)) != compatible
