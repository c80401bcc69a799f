import pytest

from tests.cli.conftest import krmkit  # noqa: F401
from tests.rigs.go import Oracle


@pytest.fixture(scope="module")
def flux():
    with Oracle("flux-oracle") as oracle:
        yield oracle
