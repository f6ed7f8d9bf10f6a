from tests.support.recorded import record

__all__ = ["record"]
