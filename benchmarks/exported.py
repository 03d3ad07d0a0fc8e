"""The size of an exported student with all that it needs, and how often it gives the same label.

Each set of packages is installed in a folder of its own, and `predict.py` can see no other.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import DATA, Results, draw, read

from handful import FewShotClassifier, StudentClassifier
from handful.export.folder import export

INSTALLS = [
    "onnxruntime tokenizers numpy",
    "--no-deps --no-compile onnxruntime==1.20.1 tokenizers numpy",
]
LEARNED = 1000


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--task", default="trec")
    parser.add_argument("--rows", type=int, default=2000)
    options, results = parser.parse_args(), Results("exported")
    train = read(options.data, options.task, "train")
    texts = [*dict.fromkeys(train[0])]
    sheet, new = texts[:LEARNED], texts[LEARNED : LEARNED + options.rows - 1]
    new.append(" ".join(new))  # far longer than the encoder reads
    teacher = FewShotClassifier(None, entailment=None).fit(*draw(train, 8, 0), unlabelled=sheet)
    student = StudentClassifier(teacher, defer=0).fit(sheet)
    expected, run = student.predict(new), partial(subprocess.run, check=True)
    results.remove(task=options.task)
    with tempfile.TemporaryDirectory() as scratch:
        student.save(saved := Path(scratch, "saved"))
        export(saved, folder := Path(scratch, "exported"))
        for number, install in enumerate(INSTALLS):
            packages = Path(scratch, str(number))
            pip = [sys.executable, "-m", "pip", "install", "-q", "--no-warn-conflicts"]
            run([*pip, "--target", packages, *install.split()])
            done = run(
                [sys.executable, "-S", "-B", folder / "predict.py"],
                input="\n".join(new).encode(),
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": str(packages)},
            )
            results.add(
                task=options.task,
                install=install,
                versions=sorted(path.stem for path in packages.glob("[nto]*.dist-info")),
                packages_mb=megabytes(packages),
                folder_mb=megabytes(folder),
                rows=len(new),
                same=float(np.mean(done.stdout.decode().splitlines() == expected)),
                agreement_with_teacher=student.agreement_,
            )


if __name__ == "__main__":
    main()
