import pytest
from generated import FILES, REPOSITORY


@pytest.mark.parametrize("name", FILES)
def test_generated_file_is_current(name):
    assert (REPOSITORY / name).read_text(encoding="utf-8") == FILES[name](), "run `make generated`"
