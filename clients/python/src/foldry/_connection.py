"""Channels to servers, and the settings that the command line takes from the environment."""

import dataclasses
import os
import re
from pathlib import Path

import grpc

Pem = bytes | str | os.PathLike[str]

_CHANNEL_OPTIONS: tuple[tuple[str, int | str], ...] = (
    ("grpc.lb_policy_name", "round_robin"),
    # As on the command line: a proxy that is set for downloads should not get the builds.
    ("grpc.enable_http_proxy", 0),
    # Pings find a connection that a proxy has silently dropped.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # gRPC's own pauses would outlast our retries.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
)


def setting(name: str) -> str | None:
    return os.environ.get(f"FOLDRY_{name}") or None


def is_on(name: str) -> bool:
    return (setting(name) or "0").lower() not in ("0", "false", "no", "off")


def _first_token(path: str) -> str:
    for line in Path(path).read_text(encoding="utf-8-sig", errors="replace").splitlines():
        if line.strip() and not line.lstrip().startswith("#"):
            # The server's own file may have a namespace after it.
            return re.sub(r"\s+namespace=\S+\s*$", "", line)
    raise ValueError(f"{path} holds no token; write one a line")


def _pem(value: Pem | None, kind: str) -> bytes | None:
    if value is None:
        return None
    data = value if isinstance(value, bytes) else Path(value).read_bytes()
    # gRPC would only log this, and then fail to connect.
    if not re.search(f"-----BEGIN [A-Z ]*{kind}-----".encode(), data):
        origin = "the bytes given hold" if isinstance(value, bytes) else f"{os.fspath(value)} holds"
        raise ValueError(f"{origin} no {kind} in PEM form")
    return data


@dataclasses.dataclass(frozen=True)
class Access:
    """How a client proves itself, and whom it trusts."""

    token: str | None
    tls: bool
    ca: Pem | None
    certificate: Pem | None
    key: Pem | None
    server_name: str | None

    def with_environment(self) -> "Access":
        """Fills in what is unset from the variables that the command line reads."""
        token_file = setting("TOKEN_FILE")
        return Access(
            token=self.token or (_first_token(token_file) if token_file else None),
            tls=self.tls or is_on("TLS"),
            ca=self.ca or setting("TLS_CA"),
            certificate=self.certificate or setting("TLS_CERT"),
            key=self.key or setting("TLS_KEY"),
            server_name=self.server_name or setting("TLS_NAME"),
        )

    def metadata(self) -> tuple[tuple[str, str], ...]:
        token = (self.token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise ValueError("a token is one line of printable ASCII")
        return (("authorization", f"Bearer {token}"),) if token else ()

    def channel(self, address: str) -> grpc.Channel:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("a client certificate and its key go together")
        if not self.tls and self.ca is None and self.certificate is None and not self.server_name:
            return grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        credentials = grpc.ssl_channel_credentials(
            _pem(self.ca, "CERTIFICATE"),
            _pem(self.key, "PRIVATE KEY"),
            _pem(self.certificate, "CERTIFICATE"),
        )
        name = [("grpc.ssl_target_name_override", self.server_name)] if self.server_name else []
        return grpc.secure_channel(address, credentials, [*_CHANNEL_OPTIONS, *name])
