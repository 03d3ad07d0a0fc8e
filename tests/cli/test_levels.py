"""Classes on two levels."""

import csv
from pathlib import Path

import numpy as np
import pytest

from handful.core.labels import Labels
from handful.core.levels import Levels, split_name
from handful.jobs.label_cells import LabelCells, ParentCells

CLASSES = ["cards > lost", "Cards>late", "fees"]
TEXTS = ["my card is gone", "no card came", "paid too much"]


def read(name):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("cards > lost card", ("cards", "lost card")),
        ("cards>3D secure", ("cards", "3D secure")),
        ("a › b > c", ("a", "b > c")),
        *((name, (name, None)) for name in ("fees", 3, ">50K", "a -> b", "x >= y", "<br> tag")),
        *((name, (name, None)) for name in ("age > 50", "price > $1,000", "late > 5 days", "a >")),
    ],
)
def test_a_name_is_split_unless_it_is_a_comparison(name, parts):
    assert split_name(name) == parts


def test_a_parents_probability_is_that_of_any_child():
    levels = Levels(CLASSES)
    assert levels.parents == ["cards", "fees"]
    assert np.allclose(levels.probabilities([[0.2, 0.3, 0.5]]), [[0.5, 0.5]])
    assert np.allclose(levels.probabilities([0.5, 0.5, 1], several=True), [0.75, 1])
    assert ParentCells.of(LabelCells(Labels(["a", "b"], ["a", "b"]))) is None


@pytest.mark.parametrize(
    ("kind", "probabilities", "least", "cells"),
    [
        ("single", [0.45, 0.5, 0.05], 0.9, ["cards", 0.95]),
        ("single", [0.3, 0.3, 0.4], 0, ["fees", 0.4]),
        ("single", [0.3, 0.3, 0.4], 0.5, ["cards", 0.6]),
        ("single", [0.3, 0.3, 0.4], 0.7, [None, 0.6]),
        ("multi", [0.9, 0.5, 0.8], 0, ["cards; fees", 0.76]),
        ("multi", [0.0, 0.0, 0.0], 0, ["(none)", 1]),
    ],
)
def test_a_sure_parent_survives_an_unsure_child(kind, probabilities, least, cells):
    parents = ParentCells.of(LabelCells(Labels(CLASSES, CLASSES, kind=kind)))
    assert parents.cells(probabilities, least) == cells


@pytest.mark.parametrize(
    ("header", "labels", "flags"),
    [
        ("label", ["cards > lost", "cards > late", "fees"], []),
        ("label", ["Lost", "cards>late", "fees"], ["--classes", "classes.csv"]),
        ("category,subcategory", ["cards,lost", "cards,late", "fees,"], []),
        ("a,b", ["cards,lost", "cards,late", "fees,"], ["--label-column=a", "--label-column=b"]),
    ],
)
def test_the_output_has_both_levels(run, header, labels, flags):
    Path("classes.csv").write_text("parent,child\ncards,lost\ncards,late\nfees,\n")
    lines = [f"{text},{label}" for text, label in zip(TEXTS, labels, strict=True)]
    Path("examples.csv").write_text("\n".join([f"text,{header}", *lines]))
    Path("in.csv").write_text("id,text\n1,no card came\n2,where is my money\n3,\n")
    run("label", "in.csv", "-o", "out.csv", "--probabilities", *flags)
    own, other, blank = read("out.csv")
    assert [*own.values()][2:6] == ["cards > late", "1.0", "cards", "1.0"]
    assert other["predicted_parent"] == other["predicted_label"].split(" > ")[0]
    children = [p for name, p in other.items() if name.startswith(f"p_{other['predicted_parent']}")]
    assert float(other["parent_confidence"]) == pytest.approx(sum(map(float, children)), abs=1e-5)
    assert blank["predicted_parent"] == blank["parent_confidence"] == ""
