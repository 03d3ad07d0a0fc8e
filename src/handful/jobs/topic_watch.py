"""Telling of a sheet's new topics, and listing their rows in a file to fill in."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handful.core.errors import counted
from handful.core.listener import Listener
from handful.core.rows import LABEL, Row
from handful.jobs.job import InputRows
from handful.jobs.old_output import OldOutput, holds_labels
from handful.jobs.options import OutputOptions
from handful.jobs.side_files import SideFile
from handful.jobs.workspace import Workspace
from handful.tables import Column
from handful.tables.names import ROW, SUGGESTED, unused

if TYPE_CHECKING:
    from handful.discovery.new_topics import NewTopic
    from handful.estimator import Classifier
    from handful.pipeline.fitted import Fitted

Numbered = tuple[int, Row]


class TopicWatch:
    """Make it before the rows are labelled, so that the labelling can use the vectors it read.

    Args:
        earlier: What was saved. The `classifier` may be that, or have been fitted again.
    """

    def __init__(
        self,
        classifier: "Classifier",
        earlier: "Fitted",
        rows: InputRows,
        workspace: Workspace,
        listener: Listener,
    ) -> None:
        from handful.classifier import FewShotClassifier
        from handful.discovery.new_topics import Comparison

        self._rows, self._workspace, self._listener = rows, workspace, listener
        fitted = classifier.saved().fitted
        same_encoder = fitted.readers.get("encoder") == earlier.readers.get("encoder")
        fitted = replace(fitted, landmarks=earlier.landmarks if same_encoder else None)
        self._comparison = Comparison(fitted, rows, workspace.features, classifier.device, listener)
        if isinstance(classifier, FewShotClassifier):
            classifier.feature_store = workspace.features

    @classmethod
    def of(
        cls,
        classifier: "Classifier",
        earlier: "Fitted | None",
        options: OutputOptions,
        rows: InputRows,
        workspace: Workspace,
        listener: Listener,
    ) -> "TopicWatch | None":
        """None if the classifier was not saved, or if it would take a model that was not chosen."""
        if earlier is None:
            return None
        if "encoder" not in earlier.readers and not options.stop_on_new:
            listener.say("With no sentence encoder, new topics are sought only with --stop-on-new.")
            return None
        return cls(classifier, earlier, rows, workspace, listener)

    def report(self, file: SideFile | None) -> list["NewTopic"]:
        """The new topics. Their `rows` are the numbers that the file gives."""
        members = list(self._comparison.members(self._numbered()))
        for (number, _), topic in members:
            topic.rows.append(number)
        topics = sorted(self._comparison.topics, key=lambda topic: -len(topic.rows))
        if file and self._is_stale(file.path):
            file.path.unlink()
        for topic in topics:
            share = len(topic.rows) / self._rows.count
            quotes = "".join(f'\n  "{quote}"' for quote in topic.quotes)
            self._listener.warn(
                f"a new topic, {topic.name!r}: {counted(len(topic.rows))} ({share:.0%}) are unlike "
                f"every class. Key words: {', '.join(topic.key_words) or 'none'}.{quotes}"
            )
        if topics and file:
            path = self._write(file, members)
            self._listener.say(
                f"Those rows are in {path}. Give some a new class or an old one in its 'label' "
                f"column, then add: --examples {shlex.quote(str(path))}"
            )
        elif topics:
            self._listener.say("To have those rows listed, name an output file with -o.")
        return topics

    def _numbered(self) -> Iterator[tuple[Numbered, Row]]:
        table = self._rows.table
        for done, record in enumerate(table, 1):
            if row := self._rows.fields.row(record):
                yield (record.number, row), row
            if done % 512 == 0 or done == table.count:
                self._listener.progress("Listing new topics", done, table.count)

    def _write(self, file: SideFile, members: Iterable[tuple[Numbered, "NewTopic"]]) -> Path:
        names = list(self._rows.fields.columns.values())
        columns = {unused(ROW, names): Column({int})} | {name: Column({str}) for name in names}
        columns |= {unused(name, names): Column({str}) for name in (SUGGESTED, LABEL)}
        lines: list[dict[str, Any]] = [
            dict(zip(columns, (number, *row.values(), topic.name, None), strict=True))
            for (number, row), topic in members
        ]
        return file.save(columns, lines, self._workspace)

    def _is_stale(self, path: Path) -> bool:
        """Whether this is an earlier run's list, in which nobody has typed a label."""
        table = OldOutput(path).table
        if table is None or path.samefile(self._rows.table.file.path):
            return False
        return [*table.columns][-2:] == [SUGGESTED, LABEL] and not holds_labels(path)
