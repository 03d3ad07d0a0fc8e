"""Taking classes and examples from a call's arguments into its project.

Each is taken once. So the same command can be run again, and undoes nothing that a person did.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from handful.core.classes import described
from handful.core.errors import HandfulError
from handful.jobs.sources import Columns
from handful.jobs.training_set import read_training_set
from handful.tables import Examples, Layout, Table
from handful.tables.columns import require_somewhere
from handful.teach.project import Answer, Project
from handful.teach.sheet import key_of

MAX_EXAMPLES = 5000  # each is read before the first suggestion, and held in memory


@dataclass(frozen=True)
class Seeds:
    examples: list[Path]
    layout: Layout  # of the examples
    settings: Mapping[str, Any]

    def add_to(self, project: Project, table: Table, columns: Columns) -> None:
        settings, setup = self.settings, project.setup
        scheme, given = setup.scheme, dict(setup.given)
        if not scheme.entries:
            several, ordered = (bool(settings.get(name)) for name in ("multi_label", "ordered"))
            scheme = replace(scheme, several=several or scheme.several, ordered=ordered)
        examples, classes = self._read(table, columns, scheme.several)
        other = settings.get("other")
        for name, description in classes.items():
            if name not in given:
                if name not in scheme.descriptions:
                    scheme = scheme.added(name, description, other=name == other)
                given[name] = scheme[name].id
        project.change(scheme=scheme, given=given)

        taken = {key: answer.classes for key, answer in project.log if answer.purpose == "example"}
        answers = {}
        for row, names in zip(examples.rows, examples.labels, strict=True):
            texts = tuple(row[field] for field in columns.fields)
            answers[key_of(texts)] = Answer(texts, "example", sorted(given[n] for n in names))
        own = {key for key, answer in project.log if answer.purpose != "example"}
        project.add(
            a for key, a in answers.items() if key not in own and taken.get(key) != a.classes
        )

    def _read(
        self, table: Table, columns: Columns, several: bool
    ) -> tuple[Examples, dict[str, str]]:
        """The examples, each with a list of names, and every class with its description."""
        examples, settings = Examples([], [], []), {**self.settings, "multi_label": several}
        if self.examples:
            files = self.examples, self.layout
            examples, found = read_training_set(*files, columns, settings, beside=[table])
            settings = dict(found)
            if len(examples.rows) > MAX_EXAMPLES:
                raise HandfulError(
                    f"There are {len(examples.rows):,} examples, and teaching starts from at most "
                    f"{MAX_EXAMPLES:,}. Give fewer, or pass them all to `handful label`."
                )
        else:
            require_somewhere([table], columns.text, "--text-column")
        words = settings.get("label_words") or {}  # the names of classes that are only numbers

        def name_of(label: Any) -> str:
            return " ".join(str(words.get(str(label), label)).split())

        labels = [list(map(name_of, x if several else [x])) for x in examples.labels]
        other = settings.get("other")
        stated = {name_of(c): text for c, text in described(settings.get("classes"), other).items()}
        more = [*sorted({name for names in labels for name in names}), *filter(None, [other])]
        return examples._replace(labels=labels), stated | {n: "" for n in more if n not in stated}
