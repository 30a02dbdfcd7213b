import json
import os
import subprocess
import sys

import pytest

from tests.e2e.harness import ROOT
from tests.support import commands


def test_results_stay_right_under_kills_and_faults():
    commands.program("weed")
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode != 0:
        end = pytest.fail if os.environ.get("CI") else pytest.skip
        end("this user may not have a mount namespace of their own")
    soak = sys.executable, "-m", "tests.e2e.soak", "--faults", 300
    report = json.loads(commands.run("unshare", "-rm", *soak, cwd=ROOT).stdout)
    for fault in "worker killed", "server killed", "daemon killed", "disk filled":
        assert report["faults"][fault] > 0
    for result in "batch job: TIER_COMPILED", "batch job: TIER_MEMORY", "spirv-opt":
        assert report["results"][result] > 0
