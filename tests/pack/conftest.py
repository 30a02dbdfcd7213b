from tests.e2e.conftest import graph, private_cache, server, shader, start_server

__all__ = ["graph", "private_cache", "server", "shader", "start_server"]
