from tests.cli.conftest import krmkit  # noqa: F401
