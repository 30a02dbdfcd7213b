"""The files here are as the first release with each format read or wrote them. Never change one.

The cache's file and the value from Redis are opened in tests/service/cache/released_test.cc.
"""

import hashlib
import json
import shutil
from pathlib import Path

from tests.e2e.harness import foldry

HERE = Path(__file__).parent


def test_graphs_jobs_settings_and_the_manifest_keep_their_meaning(tmp_path):
    work = shutil.copytree(HERE, tmp_path / "work")
    foldry("compile", "--jobs", "jobs.jsonl", "--config", "settings.toml", "--no-cache", cwd=work)
    assert (work / "out/text.c").read_bytes() == (work / "out/wire.c").read_bytes()
    assert "DLTensor" in (work / "out/text.c").read_text()

    def without_code(manifest):
        """A later release may generate other C."""
        document = json.loads(manifest.read_text())
        for output in document["outputs"]:
            del output["sha256"], output["bytes"]
        return document

    assert without_code(work / "out/manifest.json") == without_code(HERE / "manifest.json")


def test_a_pack_of_version_1_stays_readable(tmp_path):
    foldry("unpack", HERE / "shaders.fpk", "-o", tmp_path / "out")
    for line in (HERE / "shaders.sha256").read_text().splitlines():
        digest, name = line.split()
        assert hashlib.sha256((tmp_path / "out" / name).read_bytes()).hexdigest() == digest
    lines = foldry("inspect", "--json", HERE / "shaders.fpk").stdout.splitlines()
    entries = [json.loads(line) for line in lines]
    assert [(entry["source"], entry["values"]) for entry in entries] == [
        ("blur.kg", {}),
        ("post/material.frag", {}),
        ("reduce.comp", {"OPERATION": "0"}),
        ("reduce.comp", {"OPERATION": "1"}),
    ]
    assert entries[1]["signature"]["entry_points"][0]["stage"] == "Fragment"
