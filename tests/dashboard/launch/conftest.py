from tests.dashboard.accounts.conftest import operator

__all__ = ["operator"]
