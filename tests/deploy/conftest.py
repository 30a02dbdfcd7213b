from tests.e2e.conftest import private_cache, start_server

__all__ = ["private_cache", "start_server"]
