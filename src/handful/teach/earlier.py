"""Starting a project from that of an earlier sheet, which is left as it is."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from handful.core.errors import HandfulError
from handful.tables.cells import well_formed
from handful.teach.consensus import Coding
from handful.teach.project import STORE, SUFFIX, Project, folder_for
from handful.teach.reporting import Snapshot
from handful.teach.seeding import MAX_EXAMPLES


def projects_beside(source: Path, own: Path) -> list[Path]:
    """Those of the other sheets in the same folder, the newest first."""
    stores = source.parent.glob(f"*{SUFFIX}/{STORE}")
    others = (store for store in stores if not store.parent.samefile(own))
    return [store.parent for store in sorted(others, key=lambda s: -s.stat().st_mtime)]


def sheet_of(folder: Path) -> str:
    return well_formed(folder.name.removesuffix(SUFFIX))


def snapshot_of(folder: Path) -> Snapshot:
    """It is read from a copy, as opening the project itself would lock and upgrade it."""
    with tempfile.TemporaryDirectory(prefix="handful-") as copy:
        for file in folder.glob(f"{STORE}*"):
            shutil.copyfile(file, Path(copy, file.name))
        with closing(Project(Path(copy))) as project:
            return Snapshot(sheet_of(folder), folder, project.setup, project.consensus)


def carry_over(earlier: Path, project: Project, columns: int) -> bool:
    """Take its classes and choices, and its labels as examples. Returns False if it had already.

    Args:
        earlier: A project's folder, or its sheet.
        columns: How many hold the text of this project's rows.
    """
    folder = (folder_for(earlier) if earlier.is_file() else earlier).resolve()
    if (project.setup.earlier or {}).get("folder") == str(folder):
        return False
    if not (folder / STORE).is_file():
        raise HandfulError(
            f"{earlier} has no project. Name a sheet that you taught on, or its {SUFFIX} folder."
        )
    if folder.samefile(project.folder):
        raise HandfulError(f"{earlier} is this project itself. Name an earlier one.")
    _, _, setup, consensus = snapshot_of(folder)
    labelled = [row for row in consensus.rows.values() if row.names is not None]
    if any(len(row.texts) != columns for row in labelled):
        raise HandfulError(
            f"The texts of {earlier} are in another number of columns. Give the same --text-column "
            "and --template as there."
        )
    kept = labelled[-MAX_EXAMPLES:]
    others = sum(bool(row.votes or row.set_aside) for row in consensus.rows.values()) - len(kept)
    with project.lock:
        if project.consensus.rows:
            raise HandfulError(
                "This sheet has labels already, so it cannot start from another project. Use a new "
                "--project FOLDER, or give the other's labels as --examples."
            )
        scheme = setup.scheme.with_list(project.setup.scheme.descriptions.items())
        same = "columns", "given", "accurate", "keep_non_answers", "overlap"
        project.change(scheme=scheme, **{name: getattr(setup, name) for name in same})
        project.add(Coding(row.texts, "example", scheme.ids(row.names or ())) for row in kept)
        project.change(earlier={"folder": str(folder), "labels": len(kept), "left": others})
    return True
