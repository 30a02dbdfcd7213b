import shutil
from pathlib import Path

from tests.e2e.harness import ROOT
from tests.support.commands import run


def git_repository(folder: Path) -> Path:
    """Makes one of the files that a clone would have, with the changes not yet committed."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = "-c", "user.name=test", "-c", "user.email=test@invalid"
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", *identity, "commit", "--no-verify", "-m", "Test", cwd=folder)
    return folder
