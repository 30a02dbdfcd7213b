"""deploy/, checked by each format's own tool, and its settings and queries by a real server."""

import json
import math
import re
import shutil
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import grpc
import pytest
import yaml

from tests.deploy import kubernetes
from tests.deploy.shader import write_shader
from tests.e2e.harness import FOLDRY, ROOT, foldry, free_port, wait_until
from tests.support.commands import code_blocks, program, run

DEPLOY = ROOT / "deploy"


def assert_a_server_takes(settings, tmp_path, start_server):
    """Starts a server with these settings, but with its files and addresses moved here."""
    flags = foldry("serve", "--help").stdout
    for name in settings:
        assert f"--{name.removeprefix('FOLDRY_').lower().replace('_', '-')} " in flags
    (tmp_path / "secret").write_text("0123456789abcdef\n")
    moved = {name: str(tmp_path / "secret") for name in settings if name.endswith("_FILE")}
    moved["FOLDRY_CACHE_DIR"] = str(tmp_path / "cache")
    if "FOLDRY_REDIS" in settings:
        # It is given no job, so it never connects.
        moved["FOLDRY_REDIS"] = re.sub("//[^:]+", "//127.0.0.1", settings["FOLDRY_REDIS"])
    return start_server(env={**settings, **moved})


def assert_room_for_workers(cpus, gibibytes):
    assert gibibytes >= 2 + 1.5 * cpus > 2


def test_compose(tmp_path, start_server):
    copy = shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns("secrets"))
    run(copy / "compose/make-secrets.sh")
    token = (copy / "compose/secrets/tokens").read_text()
    # The first release kept the file itself where the link is.
    (copy / "compose/secrets/foldry/tokens").replace(copy / "compose/secrets/tokens")
    run(copy / "compose/make-secrets.sh")
    assert len(token) > 32 and (copy / "compose/secrets/tokens").read_text() == token

    config = yaml.safe_load(run("docker-compose", "config", cwd=copy / "compose").stdout)
    services = config["services"]
    assert set(services) == {"foldry", "valkey", "prometheus", "grafana"}
    needed = [secret["file"] for secret in config["secrets"].values()]
    for service in services.values():
        needed += [v["source"] for v in service.get("volumes", []) if v["type"] == "bind"]
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
    assert all((tmp_path / path).exists() for path in needed)
    limits = services["foldry"]
    assert_room_for_workers(limits["cpus"], int(limits["mem_limit"]) / 2**30)
    (folder,) = (v for v in services["foldry"]["volumes"] if v["type"] == "bind")
    assert services["foldry"]["environment"]["FOLDRY_TOKEN_FILE"] == f"{folder['target']}/tokens"
    assert (tmp_path / folder["source"] / "tokens").read_text() == token

    server = assert_a_server_takes(services["foldry"]["environment"], tmp_path, start_server)
    foldry("stats", *server.flags, status=1)


@pytest.fixture
def objects(tmp_path):
    """What the overlay in the docs builds, by kind and name."""
    shutil.copytree(DEPLOY / "kubernetes", tmp_path / "deploy/kubernetes")
    program("kustomize")
    (commands,) = (block for block in code_blocks("deployment.md", "sh") if "kustomize" in block)
    built = run("bash", "-ec", commands, cwd=tmp_path).stdout
    return {(o["kind"], o["metadata"]["name"]): o for o in yaml.safe_load_all(built)}


def test_kubernetes_with_the_overlay_of_the_docs(objects, tmp_path, start_server):
    template = objects["Deployment", "foldry"]["spec"]["template"]
    labels, (container,) = template["metadata"]["labels"], template["spec"]["containers"]
    service = objects["Service", "foldry"]["spec"]
    assert service["clusterIP"] == "None" and service["selector"].items() <= labels.items()
    budget = objects["PodDisruptionBudget", "foldry"]["spec"]
    assert budget["selector"]["matchLabels"].items() <= labels.items()
    target = objects["HorizontalPodAutoscaler", "foldry"]["spec"]["scaleTargetRef"]
    assert (target["kind"], target["name"]) in objects
    (secret,) = (v["secret"]["secretName"] for v in template["spec"]["volumes"] if "secret" in v)
    assert all(objects["Secret", secret]["data"][key] for key in ("tokens", "redis-password"))
    # Only then does a changed token reach a pod that runs.
    assert secret == "foldry" and not any("subPath" in m for m in container["volumeMounts"])
    limits = container["resources"]["limits"]
    assert_room_for_workers(int(limits["cpu"]), int(limits["memory"].removesuffix("Gi")))
    assert container["image"].startswith("registry.example/")
    port = container["readinessProbe"]["grpc"]["port"]
    assert f"FOLDRY_LISTEN=0.0.0.0:{port} " in (ROOT / "Dockerfile").read_text()

    settings = {entry["name"]: entry["value"] for entry in container["env"]}
    server = assert_a_server_takes(settings, tmp_path, start_server)
    # A probe has no token.
    with grpc.insecure_channel(server.address) as channel:
        serving = b"\x08\x01"
        assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=60) == serving


def test_a_real_api_server_admits_the_manifests_at_the_restricted_level(objects, tmp_path):
    def core(kind, name, spec=None, **metadata):
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **metadata}}
        return manifest | ({"spec": spec} if spec else {})

    level = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    # No controller runs, so the test makes the account and the pods that controllers would.
    manifests = [core("Namespace", "farm", labels=level), core("ServiceAccount", "default")]
    manifests += objects.values()
    pods = {
        name: deployment["spec"]["template"]["spec"]
        for (kind, name), deployment in objects.items()
        if kind == "Deployment"
    }
    assert set(pods) == {"foldry", "foldry-valkey"}
    manifests += [core("Pod", name, spec) for name, spec in pods.items()]

    with kubernetes.api_server(tmp_path) as cluster:
        for manifest in manifests:
            answer = cluster.apply(manifest, "farm")
            assert (answer.status, answer.warning) == (201, None), answer.text

        as_root = pods["foldry"] | {"securityContext": {"runAsUser": 0}}
        answer = cluster.apply(core("Pod", "as-root", as_root), "farm")
        assert answer.status == 403 and "violates PodSecurity" in answer.text
        answer = cluster.apply(core("Pod", "typo", pods["foldry"] | {"volume": []}), "farm")
        assert answer.status >= 400 and ".spec.volume: field not declared" in answer.text


def test_the_systemd_unit(tmp_path, start_server):
    unit = (DEPLOY / "systemd/foldry.service").read_text()
    (tmp_path / "foldry.service").write_text(unit.replace("=foldry serve", f'="{FOLDRY}" serve'))
    check = run("systemd-analyze", "verify", tmp_path / "foldry.service")
    assert "foldry.service" not in check.stderr
    (line,) = re.findall("^Environment=(.*)", unit, re.MULTILINE)
    assert_a_server_takes(dict(pair.split("=") for pair in line.split()), tmp_path, start_server)


def test_the_health_check_follows_the_server(start_server):
    server = start_server()
    env = {"FOLDRY_METRICS": server.metrics_address}
    run(DEPLOY / "healthcheck.sh", env=env)
    server.stop()
    assert "refused" in run(DEPLOY / "healthcheck.sh", env=env, status=1).stderr


def test_promtool_accepts_the_configuration_and_the_alerts_fire():
    check = run("promtool", "check", "config", DEPLOY / "compose/prometheus.yml")
    assert "1 rule files found" in check.stdout
    run("promtool", "test", "rules", ROOT / "tests/deploy/alerts_test.yml")


@pytest.fixture
def monitored(tmp_path, start_server):
    """A server, and a function that asks the Prometheus which scrapes it."""
    server = start_server("--cache-dir", tmp_path / "cache")
    config = yaml.safe_load((DEPLOY / "compose/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "compose" / file) for file in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [server.metrics_address]}]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    flags = f"--web.listen-address={address}", "--storage.tsdb.path=data"
    command = [program("prometheus"), "--config.file=prometheus.yml", *flags]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(endpoint, **parameters):
        url = f"http://{address}/api/v1/{endpoint}?{urllib.parse.urlencode(parameters)}"
        with opener.open(url, timeout=60) as response:
            return json.load(response)["data"]

    def scraped():
        try:
            return ask("query", query="foldry_workers")["result"]
        except urllib.error.URLError:
            return None

    with subprocess.Popen(command, cwd=tmp_path) as prometheus:
        try:
            wait_until(scraped, "Prometheus has scraped the server")
            yield server, ask
        finally:
            prometheus.kill()


def test_prometheus_evaluates_every_query_on_a_real_server(monitored, tmp_path):
    server, ask = monitored
    shader = write_shader(tmp_path)
    for _ in range(2):
        foldry("compile", shader, "-o", tmp_path / "out.spv", *server.flags)

    def values(query):
        variables = {"$__rate_interval": "5m", "$__range": "1h", "$instance": ".*"}
        for name, value in variables.items():
            query = query.replace(name, value)
        return [float(sample["value"][1]) for sample in ask("query", query=query)["result"]]

    wait_until(lambda: values("sum(foldry_jobs_total)") == [2], "the jobs are scraped")
    panels = json.loads((DEPLOY / "monitoring/dashboard.json").read_text())["panels"]
    queries = {panel["title"]: [target["expr"] for target in panel["targets"]] for panel in panels}
    every_query = [query for group in queries.values() for query in group]
    for query in every_query:
        assert any(math.isfinite(value) for value in values(query)), query
    assert values(queries["Jobs answered from a cache"][0]) == [pytest.approx(0.5, abs=0.2)]

    def evaluated_rules():
        rules = ask("rules")["groups"][0]["rules"]
        return all(rule["health"] != "unknown" for rule in rules) and rules

    rules = wait_until(evaluated_rules, "the rules are evaluated")
    for rule in rules:
        assert rule["health"] == "ok", rule
        assert values(rule["query"]) == [], f"{rule['name']} would fire on a healthy server"

    # A misspelt metric or label would only keep an alert quiet, so each must select something.
    for query in every_query + [rule["query"] for rule in rules]:
        for name, matchers in re.findall(r"\b(foldry_\w+|up)(?:\{(.*?)\})?", query):
            assert values(f"{name}{{{matchers}}}"), query
            for label, choices in re.findall(r'(\w+)=~"([\w|]+)"', matchers):
                for choice in choices.split("|"):
                    assert values(f'{name}{{{label}="{choice}"}}'), query
