"""Reading and writing users' files. Provisional: the names here may still change."""

from handful.tables.columns import Fields, find_fields, find_label
from handful.tables.examples import Examples, LabelledTable, gather_examples
from handful.tables.formats import FORMATS, Format, output_format
from handful.tables.model import Column, Layout, Record, Table
from handful.tables.reading import open_table

__all__ = [
    "FORMATS",
    "Column",
    "Examples",
    "Fields",
    "Format",
    "LabelledTable",
    "Layout",
    "Record",
    "Table",
    "find_fields",
    "find_label",
    "gather_examples",
    "open_table",
    "output_format",
]
