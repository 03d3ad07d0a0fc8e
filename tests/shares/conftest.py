import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from spreadsheet_files import write_records

from handful.cli import main
from handful.shares.draw import Source, Ticket, draw_keys, text_id


class Folder:
    """Writes made-up outputs and their audits, and runs `handful shares` on them."""

    def output(self, name, truth, wrong=0.1, audited=100, seed=0, texts=None, **columns):
        """A share of the rows get another row's label, and a lower confidence."""
        rng, stem = np.random.default_rng(seed), Path(name).stem
        texts = texts or [f"{stem} message {i} on {label}" for i, label in enumerate(truth)]
        unsure = rng.random(len(truth)) < wrong
        cells = {"text": texts, **columns}
        cells["predicted_label"] = np.where(unsure, rng.permutation(truth), truth).tolist()
        cells["confidence"] = (1 - 0.3 * unsure - 0.2 * rng.random(len(truth))).round(6).tolist()
        rows = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
        self.write(name, rows)
        ids = np.array([text_id([text]) for text in texts])
        keys, source = draw_keys(ids, "a"), Source.of(ids)
        audit = [
            {
                "row": i + 2,
                "draw": Ticket(keys[i], "a", source),
                "text": texts[i],
                "label": truth[i],
            }
            for i in np.argsort(keys)[:audited].tolist()
        ]
        self.write(f"{stem}.audit.csv", audit)
        return rows, audit

    write = staticmethod(write_records)

    def run(self, words, code=0):
        result = CliRunner().invoke(main, ["shares", *words.split()], catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return " ".join((result.stderr if code else result.stdout).split())

    def json(self, words):
        return json.loads(self.run(f"{words} --json"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Folder()
