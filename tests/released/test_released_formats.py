"""The files here are as release 0.1.0 read or wrote them. Never change one.

The cache's file and the value from Redis are opened in tests/service/cache/released_test.cc.
"""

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
