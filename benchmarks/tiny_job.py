"""A `handful label` job on a tiny random model, for measuring everything but the model."""

import json
import sys
from pathlib import Path
from string import ascii_letters
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # for `tiny` and `jobs.offline`


def prepare(folder: Path, shots: int = 2) -> list[str]:
    """Write a model and examples, and return the command without its input and output."""
    from tiny import save_tiny

    model = save_tiny(folder / "model", num_hidden_layers=1)
    (folder / "examples.csv").write_text("text,label\ngood,a\ngreat,a\nbad,b\ndull,b\n")
    flags = {"examples": folder / "examples.csv", "model": model, "template": "{text} {label}"}
    flags |= {"select": "fixed", "scoring": "direct", "calibration": "none", "shots": shots}
    return [sys.executable, "-m", "handful", "label", *(f"--{k}={v}" for k, v in flags.items())]


def write_rows(path: Path, count: int) -> Path:
    """CSV or JSON Lines. Every text is different, so that none is saved as a repeat."""
    with path.open("w") as stream:
        if path.suffix == ".csv":
            stream.write("id,text\n")
            stream.writelines(f"{n},{_text(n)}\n" for n in range(count))
        else:
            stream.writelines(f'{{"id": {n}, "text": "{_text(n)}"}}\n' for n in range(count))
    return path


def _text(number: int) -> str:
    """Four letters, which are enough for seven million different texts."""
    return "".join(ascii_letters[number // 52**place % 52] for place in range(4))


def compare(expected: Path, found: Path) -> dict[str, Any]:
    """How two outputs in JSON Lines differ."""
    ours, theirs = (list(map(json.loads, p.read_text().splitlines())) for p in (expected, found))
    pairs = list(zip(ours, theirs, strict=True))
    return {
        "rows": len(pairs),
        "out of place": sum(a["id"] != b["id"] for a, b in pairs),
        "other label": sum(a["predicted_label"] != b["predicted_label"] for a, b in pairs),
        "largest gap in confidence": max(abs(a["confidence"] - b["confidence"]) for a, b in pairs),
        "same bytes": expected.read_bytes() == found.read_bytes(),
    }
