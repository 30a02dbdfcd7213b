"""Compiles against the server in the image. `./dev image` builds the image and runs this."""

import ctypes
import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.deploy.shader import assert_specialised, write_shader
from tests.e2e.harness import PATIENCE, ROOT, children, free_port, wait_until
from tests.support import khronos
from tests.support.commands import run

IMAGE = "localhost/foldry"
STORAGE = ["--root", f"{ROOT}/build/image/storage", "--runroot", f"{ROOT}/build/image/run"]
BUILDAH = ["buildah", "--storage-driver", "vfs", *STORAGE]
FRONT_ENDS = [
    ["glslc", "a.vert"],
    ["glslangValidator", "-V", "a.vert"],
    ["slangc", "a.slang", "-target", "spirv", "-O0"],
]
SLANG = '[shader("compute")] [numthreads(1, 1, 1)] void main() {}\n'


def assert_confined(server: int, log: Path) -> None:
    """The server has no privilege, and the compiler that stays loaded has a filter of its own."""

    def status(pid: int) -> dict[str, str]:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}

    ours = status(server)
    assert ours["Uid"].split() == ["10001"] * 4
    # It holds no capability, and can gain none.
    assert (int(ours["CapPrm"], 16), ours["NoNewPrivs"]) == (0, "1")
    # Without Landlock it would say so, and refuse the compilers' jobs.
    assert "unconfined" not in log.read_text()
    compilers = [status(pid) for worker in children(server) for pid in children(worker)]
    assert compilers
    assert all(int(c["Seccomp_filters"]) > int(ours["Seccomp_filters"]) for c in compilers)


@pytest.fixture
def container() -> Iterator[str]:
    name = run(*BUILDAH, "from", "--pull-never", IMAGE).stdout.strip()
    yield name
    run(*BUILDAH, "rm", name)


def test_the_image_serves_a_compile(container: str, tmp_path: Path) -> None:
    description = json.loads(run(*BUILDAH, "inspect", "--type", "image", IMAGE).stdout)
    config = description["Docker"]["config"]
    work = tmp_path / "work"
    work.mkdir()
    work.chmod(0o777)
    shader = write_shader(work)
    (work / "tokens").write_text("a-token-for-this-test\n")
    address = f"127.0.0.1:{free_port()}"
    # A chroot shares this machine's network, so the server is kept to loopback.
    settings = {
        "LISTEN": address,
        "METRICS": f"127.0.0.1:{free_port()}",
        "TOKEN_FILE": "/mnt/tokens",
    }
    inside = [*BUILDAH, "run", "--isolation", "chroot", "--volume", f"{work}:/mnt"]
    inside += ["--cap-drop", "all"]
    inside += [f"--env=FOLDRY_{name}={value}" for name, value in settings.items()]
    inside += ["--workingdir", "/mnt", container, "--"]
    health_check = [*inside, *config["Healthcheck"]["Test"][1:]]

    assert run(*inside, "id", "-u").stdout.strip() != "0"
    assert subprocess.run(health_check, capture_output=True, check=False).returncode != 0
    script = 'echo $$ > pid && exec setpriv --no-new-privs "$@" --address-file address 2> log'
    serve = [*inside, "sh", "-c", script, "sh", *config["Entrypoint"], *config["Cmd"]]
    with subprocess.Popen(serve) as server:
        try:
            wait_until((work / "address").exists, "the server listens")
            run(*health_check)
            client = [*inside, "env", f"FOLDRY_SERVER={address}", "FOLDRY_NO_FALLBACK=1"]
            client += ["FOLDRY_NO_DAEMON=1", "foldry"]
            job = ["compile", shader.name, "-o", "out.spv", "--spec", "0=48", "--validate"]
            tiers = [json.loads(run(*client, *job, "--json").stdout)["tier"] for _ in range(2)]
            assert tiers == ["TIER_COMPILED", "TIER_MEMORY"]
            assert_specialised(work / "out.spv", 48)
            run(*client, "spirv-opt", "-O", shader.name, "-o", "small.spv")
            assert (work / "small.spv").read_bytes() == khronos.optimize(shader.read_bytes())
            shutil.copy(ROOT / "examples/blur.kg", work)
            run(*client, "compile", "blur.kg", "-o", "blur.so")
            assert ctypes.CDLL(str(work / "blur.so")).foldry_blur
            (work / "a.vert").write_text("#version 140\nvoid main() {}\n")
            (work / "a.slang").write_text(SLANG)
            for tool, *words in FRONT_ENDS:
                run(*client, tool, *words, "-o", f"{tool}.spv")
                khronos.validate((work / f"{tool}.spv").read_bytes())
            # The server ran all three: none was passed through to the client's own.
            stats = json.loads(run(*client, "stats", "--json", "--server=").stdout)["builds"]
            assert (int(stats["misses"]), stats["pass_throughs"]) == (1 + len(FRONT_ENDS), {})
            assert_confined(int((work / "pid").read_text()), work / "log")
            # The bucket is the server's metrics port, which has no such object.
            bucket = "--bucket", f"http://{settings['METRICS']}/absent", "--bucket-read-only"
            assert (
                run(*client, *job, *bucket, "--server=", "--cache-dir=").stderr.count("warning")
                == 0
            )
        finally:
            run("sh", "-c", 'kill "$(cat pid)"', cwd=work)
        assert server.wait(PATIENCE) == 0

    assert list(config["Volumes"]) == ["/var/cache/foldry"]
    run(*inside, "test", "-s", "/var/cache/foldry/cache-v1.sqlite")
    print("\n" + run(*BUILDAH, "images", "--format", "{{.Name}}: {{.Size}}", IMAGE).stdout)
