from tests.cli.conftest import pdhp

__all__ = ["pdhp"]
