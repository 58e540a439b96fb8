import pytest


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Writes text or bytes to a file of this name, exactly as given. Hypothesis may reuse it."""
    folder = tmp_path_factory.mktemp("files")

    def write(content, name="data.csv"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return write
