"""Certificates for tests of TLS."""

import subprocess
from pathlib import Path


def make(folder: Path) -> Path:
    """Writes NAME.pem and NAME.key for "ca" and "stranger", which are authorities, and for "client"
    and "server", which the first has signed. The server's is for localhost, and so is
    "renewed", which the stranger has signed. Returns `folder`.
    """

    def issue(name: str, *more: str) -> None:
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"
        files = "-keyout", f"{name}.key", "-out", f"{name}.pem"
        command = "openssl", "req", "-x509", *key, *files, "-subj", f"/CN={name}", *more
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    issue("ca")
    issue("stranger")
    by_ca = "-CA", "ca.pem", "-CAkey", "ca.key"
    issue("client", *by_ca)
    issue("server", *by_ca, "-addext", "subjectAltName=DNS:localhost")
    by_stranger = "-CA", "stranger.pem", "-CAkey", "stranger.key"
    issue("renewed", *by_stranger, "-addext", "subjectAltName=DNS:localhost")
    return folder
