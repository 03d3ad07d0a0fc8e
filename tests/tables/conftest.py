import pytest

from handful.tables import Layout, open_table


@pytest.fixture
def table_of(tmp_path):
    """Open a file with the given text or bytes."""

    def table_of(content, name="rows.csv", **layout):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_table(path, Layout(**layout))

    return table_of
