"""Sizes far above real use. Past them a file is refused, before it can exhaust the memory."""

MAX_CELL = 10_000_000  # characters
MAX_LINE = 50_000_000  # characters
MAX_COLUMNS = 16_384  # as in Excel
MAX_NESTING = 100  # levels of JSON arrays and objects
MAX_JSON_DOCUMENT = 500_000_000  # bytes; unlike JSON Lines, a document is held in memory
MAX_EXAMPLES = 1_000_000  # rows; examples are held in memory

TOO_WIDE = f"more columns than the limit of {MAX_COLUMNS:,}. Remove some."
