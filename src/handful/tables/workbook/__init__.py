"""Adding columns to a user's Excel workbook, and leaving the rest of it as it is.

A workbook is a zip file of XML parts. Loading and saving it with a spreadsheet library loses
whatever that library does not model, so only the parts that must change are edited here.
"""

from handful.tables.workbook.adding import add_columns

__all__ = ["add_columns"]
