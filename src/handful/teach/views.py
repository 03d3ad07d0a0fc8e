"""A session as the JSON that the page shows."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from handful.tables import Table
from handful.tables.cells import as_text, well_formed
from handful.teach import labelling
from handful.teach.session import Found, Session
from handful.teach.sheet import Entry

Json = dict[str, Any]

PREVIEW_ROWS, PREVIEW_CHARACTERS = 3, 200
SHOWN_CHARACTERS = 20_000  # of a row that is being labelled
LISTED_CHARACTERS = 600  # of a row in a list


def state(session: Session) -> Json:
    """All that changes from moment to moment. It is cheap enough to send after every key."""
    with session.project.lock:
        setup, labels, worker = session.project.setup, session.project.labels, session.worker
        sheet, fit, activity = worker.sheet, worker.fit, worker.activity
        to_teach = session.to_teach() if setup.is_ready else None
        sample, to_check = session.audit()
        purposes = {answer.purpose for _, answer in session.project.log}
        is_current = setup.labelled and setup.labelled["inputs"] == worker.inputs()
    return {
        "name": well_formed(session.source.name),
        "table": worker.table and {"rows": worker.table.count, "unit": worker.table.source.unit},
        "sheet": sheet and {"rows": sheet.count, "distinct": sheet.distinct},
        "columns": setup.columns,
        "classes": _classes(session),
        "several": setup.scheme.several,
        "ordered": setup.scheme.ordered,
        "accurate": setup.accurate,
        "has_costs": worker.costs is not None,
        "started": setup.prompt_classes is not None,
        "ready": setup.is_ready,
        "classes_changed": setup.prompt_classes not in (None, setup.scheme.descriptions),
        "activity": activity and activity._asdict(),
        "problem": session.problem and well_formed(session.problem),
        "notes": list(map(well_formed, worker.notes)),
        "taught": len(labels.taught),
        "learned": fit and len(fit.taught),
        "measured": worker.revision,
        "checked": sum(label.names is not None for label in sample),
        "labels": len(labels.taught) + len(labels.checked),
        "skipped": len(labels.skipped),
        "doubts": len(session.doubts()),
        "teach": {
            "row": to_teach and _row(to_teach, SHOWN_CHARACTERS),
            "probabilities": to_teach and session.probabilities(to_teach.key),
            "can_undo": "teach" in purposes,
        },
        "check": {  # with no word from the model, which would sway the person
            "row": to_check and _row(to_check, SHOWN_CHARACTERS),
            "can_undo": "check" in purposes,
        },
        "labelling": setup.labelling,
        "unfinished": labelling.is_unfinished(session.project.folder),
        "labelled": session.output and {**(setup.labelled or {}), "is_current": is_current},
    }


def about(session: Session) -> Json:
    """What stays the same while the file does."""
    table = session.worker.table
    return {
        "folder": well_formed(str(session.project.folder)),
        "preview": table and _preview(table),
        "one_column": len(session.worker.fields) == 1,
        "models": [choice._asdict() for choice in session.models()],
    }


def results(session: Session) -> Json | None:
    if session.worker.fit is None:
        return None
    trend = session.trend()
    return {
        "shares": session.shares().to_dict(),
        "trend": asdict(trend) | {"settled": trend.settled},
    }


def found(count: int, rows: list[Found]) -> Json:
    def listed(entry: Entry, label: Any, guess: Any, doubt: Any) -> Json:
        return _row(entry, LISTED_CHARACTERS) | {
            "label": label and {"names": label.names, "is_check": label.is_check},
            "guess": guess and guess._asdict(),
            "doubt": doubt,
        }

    return {"count": count, "rows": [listed(*row) for row in rows]}


def _classes(session: Session) -> Json:
    scheme = session.scheme
    counts = Counter(name for x in session.project.labels.taught for name in x.names or ())
    kept = {i for _, answer in session.project.log for i in answer.classes or ()}
    names = {c.id: c.name for c in scheme.entries}
    return {
        "used": [asdict(c) | {"count": counts[c.name]} for c in scheme.classes],
        "removed": [
            {"name": c.name, "merged_into": None if c.merged_into is None else names[c.merged_into]}
            for c in scheme.entries
            if c.removed and c.id in kept
        ],
    }


def _preview(table: Table) -> Json:
    def cell(value: Any) -> str:
        return well_formed(as_text(value)[:PREVIEW_CHARACTERS])

    head = table.head[:PREVIEW_ROWS]
    return {
        "columns": list(map(well_formed, table.columns)),
        "rows": [[cell(record.cells.get(name)) for name in table.columns] for record in head],
        "notes": list(map(well_formed, table.source.notes)),
    }


def _row(entry: Entry, most: int) -> Json:
    texts = [text if len(text) <= most else f"{text[:most]}…" for text in entry.texts]
    return {"key": entry.key, "number": entry.number, "texts": texts}
