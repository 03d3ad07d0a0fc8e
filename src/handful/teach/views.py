"""A session as the JSON that one tab of the page shows."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import asdict
from pathlib import Path
from typing import Any

from handful.core.levels import split_name
from handful.tables import Table
from handful.tables.cells import as_text, well_formed
from handful.teach import labelling, models, reporting
from handful.teach.asking import Tab, excerpt
from handful.teach.browsing import Found, Suggested
from handful.teach.consensus import CodedRow
from handful.teach.earlier import projects_beside, sheet_of
from handful.teach.input_file import CHOICES
from handful.teach.items import Item
from handful.teach.proposing import Proposals
from handful.teach.session import Session

Json = dict[str, Any]

PREVIEW_ROWS, PREVIEW_CHARACTERS = 3, 200
SHOWN_CHARACTERS = 20_000  # of a row
NEAREST_CHARACTERS = 500

_FLAG = re.compile(r"(?:\b([Pp]ass) )?--(sheet|header-row|delimiter|encoding)\b( with)?")


def state(session: Session, tab: Tab) -> Json:
    """All that changes from moment to moment. It is cheap enough to send after every key."""
    project, worker, file = session.project, session.worker, session.file
    if file.was_edited():
        worker.wake(retry=True)
    activity = worker.activity
    download = models.download_since(activity.began) if activity and activity.began else None
    with project.lock:
        setup, consensus, table = project.setup, project.consensus, file.table
        index, fit = worker.index, worker.fit
        hidden = session.desk.hidden_from(tab.coder)
        return {
            "name": well_formed(file.path.name),
            "coder": tab.coder,
            "table": table and {"rows": table.count, "unit": table.source.unit},
            "stamp": str(file.stamp),
            "layout": {name: getattr(file.layout, name) for name in CHOICES},
            "sheets": list(map(well_formed, file.sheets)),
            "sheet": index and {"rows": index.count, "non_answers": index.left_out},
            "keep_non_answers": setup.keep_non_answers,
            "columns": setup.columns,
            "classes": _classes(session, hidden),
            "proposals": (proposals := session.proposals) and _proposals(proposals),
            "earlier": (old := setup.earlier) and old | {"folder": sheet_of(Path(old["folder"]))},
            "several": setup.scheme.several,
            "ordered": setup.scheme.ordered,
            "accurate": setup.accurate,
            "overlap": setup.overlap,
            "has_costs": worker.costs is not None,
            "started": setup.prompt_classes is not None,
            "ready": setup.is_ready,
            "classes_changed": setup.prompt_classes not in (None, setup.scheme.descriptions),
            "activity": activity and activity._asdict(),
            "download": download and download._asdict(),
            "problem": session.problem and _for_the_page(session.problem),
            "notes": list(map(well_formed, worker.notes)),
            "answers": len(consensus.codings),
            "taught": len(consensus.taught),
            "learned": fit and len(fit.taught),
            "is_learning": fit is None or fit.taught != consensus.taught,
            "measured": worker.revision,
            "sample": _sample(session),
            "labels": len(consensus.taught) + len(consensus.checked),
            "skipped": len(consensus.skipped),
            "conflicts": len(consensus.conflicts),
            "set_aside": len(consensus.set_aside),
            "undivided": len(worker.undivided),
            "doubts": len(session.doubts().keys() - hidden),
            "step": tab.step,
            "question": _question(session, tab) if setup.is_ready else None,
            "history": _history(session, tab),
            "labelling": setup.labelling,
            "agreement": setup.agreement,
            "has_offers": worker.offers is not None,
            "unfinished": labelling.is_unfinished(project.folder),
            "labelled": session.output
            and {name: (setup.labelled or {}).get(name) for name in ("counts", "own", "student")}
            | {"is_current": worker.output_is_current()},
            "can_report": bool(index) and session.snapshot().can_report,
        }


def about(session: Session) -> Json:
    """What changes only with the file, or as the model reads it."""
    table, index, consensus = session.file.table, session.worker.index, session.project.consensus
    keys = {key for key, x in consensus.rows.items() if x.votes and x.log[-1].purpose != "example"}
    here = index.copies(keys) | index.copies(keys, left_out=True) if index else keys
    learning, earlier = session.worker.learning, session.earlier()
    return {
        "folder": well_formed(str(session.project.folder)),
        "preview": table and _preview(table),
        "projects": [*map(sheet_of, projects_beside(session.file.path, session.project.folder))],
        "may_lack_header": session.file.may_lack_header,
        "one_column": len(session.file.fields) == 1,
        "models": [choice._asdict() for choice in session.models()],
        "readers": learning and learning.learner.readers,
        "not_compared": earlier and reporting.why_not_compared(session.snapshot(), earlier),
        "elsewhere": len(keys) - len(here),  # labels whose text the sheet does not have
    }


def results(session: Session) -> Json | None:
    if session.worker.fit is None:
        return None
    trend = session.trend()
    return {
        "shares": session.shares().to_dict(),
        "trend": asdict(trend) | {"settled": trend.settled},
    }


def offers(session: Session) -> list[Json]:
    found = session.offers() or ()
    return [{"agreement": x.fast and x.fast.agreement, "seconds": x.seconds} for x in found]


def team(session: Session) -> Json:
    consensus = session.project.consensus
    labels = Counter(coder for row in consensus.rows.values() for coder in row.votes)
    return {
        "coders": [{"name": coder, "labels": labels[coder]} for coder in consensus.coders],
        "agreement": session.agreement().to_dict(),
    }


def listed(rows: Sequence[Found], coder: str, hidden: Set[str]) -> list[Json]:
    def line(item: Item, label: Any, suggestion: Any, doubt: Any) -> Json:
        if item.key in hidden:
            return _row(item) | {"version": label.version(coder), "is_hidden": True}
        return _row(item) | {
            "version": label.version(coder) if label else 0,
            "label": label
            and {
                "names": label.names,
                "votes": label.votes,
                "is_check": label.is_check,
                "is_example": label.log[-1].purpose == "example",
                "is_set_aside": bool(label.set_aside),
            },
            "suggestion": suggestion and _suggestion(suggestion, hidden),
            "doubt": doubt,
        }

    return [line(*row) for row in rows]


def _suggestion(suggested: Suggested, hidden: Set[str]) -> Json:
    row, nearest = suggested.nearest, None
    if row and row.key not in hidden:
        nearest = {"text": " ".join(row.texts)[:NEAREST_CHARACTERS], "names": row.names}
    return suggested._asdict() | {"nearest": nearest}


def _question(session: Session, tab: Tab) -> Json | None:
    if not (tab.step and (question := session.desk.question(tab, tab.step))):
        return None
    item, version, is_blind, turn = question
    found = {"row": _row(item), "version": version, "is_blind": is_blind, "turn": turn}
    row, fit = session.project.consensus.rows.get(item.key), session.worker.fit
    if row and row.undivided:
        found |= _before_the_split(row, session, tab)
    if tab.step == "settle":
        return found | {"votes": row.votes if row else {}}
    if is_blind or fit is None or (p := fit.probabilities.get(item.key)) is None:
        return found  # a word from the model would sway one who labels blind
    probabilities = dict(zip(fit.classes, p.tolist(), strict=True))
    likely = [fit.codebook[name].id for name in fit.classifier.labels_.chosen(p)]
    return found | {"probabilities": probabilities, "likely": likely}


def _before_the_split(row: CodedRow, session: Session, tab: Tab) -> Json:
    """The classes that the row had, and any other labels of this coder, to start from."""
    scheme, own = session.scheme, row.undivided.get(tab.coder, ())
    split = scheme.split_in(i for ids in row.undivided.values() for i in ids)
    others = scheme.within(i for i in own if not scheme.split_in([i]))
    return {"split": [c.name for c in split], "names": sorted(others)}


def _proposals(proposals: Proposals) -> Json:
    found, problem = proposals.found, proposals.problem
    return proposals._asdict() | {
        "since": proposals.since and sheet_of(proposals.since),
        "found": None if found is None else [proposal._asdict() for proposal in found],
        "problem": problem and _for_the_page(problem),
    }


def _history(session: Session, tab: Tab) -> Json:
    found: Json = {"can_undo": bool(tab.done), "can_redo": bool(tab.undone)}
    if tab.last:
        what, (coding, question, _) = tab.last
        row = session.project.consensus.rows.get(question.item.key)
        names = None if coding.classes is None else session.scheme.names(coding.classes)
        found["last"] = {
            "what": what,
            "text": excerpt(question.item),
            "names": names,
            "is_skip": coding.classes is None and coding.manner != "removal",
            "is_removal": coding.manner == "removal",
            "now": row.votes.get(tab.coder) if row else None,
        }
    return found


def _sample(session: Session) -> Json:
    """`outside` counts the checked texts that the sample does not hold, since an edit."""
    drawn, labelled = session.desk.drawn(), {row.key for row in session.project.consensus.checked}
    waiting, outside, index = set(drawn.waiting), labelled - set(drawn.keys), session.worker.index
    return {
        "checked": sum(key in labelled for key in drawn.keys),
        "waiting": sum(key in waiting for key in drawn.keys),
        "unknown": sum(key not in labelled and key not in waiting for key in drawn.keys),
        "outside": len(outside) - len(index.copies(outside, left_out=True)) if index else 0,
    }


def _classes(session: Session, hidden: Set[str]) -> Json:
    scheme, consensus = session.scheme, session.project.consensus
    taught = Counter(n for x in consensus.taught if x.key not in hidden for n in x.names or ())
    votes = (names for row in consensus.rows.values() for names in row.votes.values())
    labels = Counter(name for names in votes for name in names)
    aside = Counter(obstacle for row in consensus.set_aside for obstacle in row.set_aside)
    names: dict[int | None, str] = {c.id: c.name for c in scheme.entries}
    return {
        "used": [
            asdict(c)
            | {"count": taught[c.name], "labels": labels[c.name]}
            | dict(zip(("parent", "child"), split_name(c.name), strict=True))
            for c in scheme.classes
        ],
        "removed": [
            {"name": c.name, "merged_into": names.get(c.merged_into), "set_aside": aside[c.id]}
            | {"split_into": [names[i] for i in c.split_into]}
            for c in scheme.entries
            if c.removed and (consensus.rows or c.merged_into is not None or c.split_into)
        ],
        "set_aside": {"several": aside["several"], "none": aside["none"]},
    }


def _preview(table: Table) -> Json:
    def cell(value: Any) -> str:
        return well_formed(as_text(value)[:PREVIEW_CHARACTERS])

    head = table.head[:PREVIEW_ROWS]
    return {
        "columns": list(map(well_formed, table.columns)),
        "rows": [[cell(record.cells.get(name)) for name in table.columns] for record in head],
        "notes": list(map(_for_the_page, table.source.notes)),
        "header_row": table.source.header_row,
        "format": table.format,
    }


def _for_the_page(message: str) -> str:
    """With the name of the control in place of each flag that has one."""

    def control(found: re.Match[str]) -> str:
        verb = {"Pass": "Set ", "pass": "set "}.get(found[1], "")
        name = found[2].replace("-", " ").capitalize()
        return f"{verb}“{name}”{' to' if verb else found[3] or ''}"

    return _FLAG.sub(control, well_formed(message)).replace("” to.", "”.")


def _row(item: Item) -> Json:
    def cut(text: str) -> str:
        more = len(text) - SHOWN_CHARACTERS
        return text if more <= 0 else f"{text[:SHOWN_CHARACTERS]}… [{more:,} more characters]"

    return {"key": item.key, "number": item.number, "texts": list(map(cut, item.texts))}
