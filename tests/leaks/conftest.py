from tests.leaks.world import watch, world

__all__ = ["watch", "world"]
