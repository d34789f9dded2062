"""The files in deploy/, each checked by the program that reads it."""

import os
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from fishladder_engine.bench import signature
from fishladder_process import FISHLADDER, outcome
from fishladder_storage.files import sha256
from fishladder_workers.ray_environment import QUIET
from running import Background, bearer, fishladder, served
from waiting import wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "fishladder.service"
    text = (DEPLOY / unit.name).read_text()
    unit.write_text(text.replace("/opt/fishladder/bin/fishladder", FISHLADDER))
    done = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True)
    assert (done.returncode, unit.name.encode() in done.stderr) == (0, False), done.stderr


def test_compose_accepts_its_file_only_with_a_secret():
    command = [program("docker-compose"), "-f", DEPLOY / "compose.yaml", "config", "--quiet"]
    for secret, is_accepted in (("", False), ("secret", True)):
        done = subprocess.run(command, env=os.environ | {"RAY_AUTH_TOKEN": secret})
        assert (done.returncode == 0) == is_accepted


def test_the_cluster_file_fits_rays_schema_and_our_environment():
    # In another process, since Ray must not be imported here before a pool has set it up.
    script = (
        "import sys, yaml;"
        "from ray.autoscaler._private.util import prepare_config, validate_config;"
        "validate_config(prepare_config(yaml.safe_load(sys.stdin)))"
    )
    cluster = (DEPLOY / "ray-cluster.yaml").read_bytes()
    subprocess.run([sys.executable, "-c", script], input=cluster, check=True)
    lines = (DEPLOY / "ray.env").read_text().splitlines()
    assert {f"{name}={value}" for name, value in QUIET.items()} <= set(lines)


def test_a_cluster_gives_the_same_run(finished_run, tmp_path, monkeypatch):
    monkeypatch.delenv("RAY_AUTH_TOKEN", raising=False)
    assert "RAY_AUTH_TOKEN" in fishladder("node", "--ip=127.0.0.1", check=False).stderr
    monkeypatch.setenv("RAY_AUTH_TOKEN", sha256(os.urandom(32)))
    port = free_port()
    with Background("node", "--ip=127.0.0.1", "--workers=2", "--port", port) as head:
        same = "--config", finished_run / "config.toml", "--generations=3", "--port=0"
        fishladder("run", tmp_path, *same, f"--ray-address=127.0.0.1:{port}")
        second = fishladder("node", "--ip=127.0.0.1", "--port", port, check=False)
        assert (second.returncode, "already in use" in second.stderr) == (2, True)
        monkeypatch.setenv("RAY_AUTH_TOKEN", "another")
        stranger = fishladder(
            "run", tmp_path, *same, f"--ray-address=127.0.0.1:{port}", check=False
        )
        assert stranger.returncode == 1
        assert "token" in stranger.stderr.splitlines()[-1].lower(), stranger.stderr
        assert "Traceback" not in stranger.stderr
        joiner = fishladder("node", "--ip=127.0.0.1", f"--join=127.0.0.1:{port}", check=False)
        assert (joiner.returncode, "Traceback" in joiner.stderr) == (1, False)
        assert "token" in joiner.stderr.splitlines()[-1].lower(), joiner.stderr
        assert head.end() == 0
    assert outcome(tmp_path) == outcome(finished_run)


def test_a_node_that_plays_otherwise_is_refused_by_name(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", sha256(os.urandom(32)))
    coordinator = """
import sys
from fishladder_workers.identity import identity
from fishladder_workers.pool import Pool

identity()["bench signature"] = "7"
with Pool(None, sys.argv[1], notify=lambda message, _: print(message)) as pool:
    job = pool.submit(int)
    while pool.nodes:
        pool.wait()
    assert pool.is_starved and not job.done()
"""
    port = free_port()
    with Background("node", "--ip=127.0.0.1", "--workers=1", "--port", port):
        command = [sys.executable, "-c", coordinator, f"127.0.0.1:{port}"]
        said = subprocess.check_output(command, text=True, timeout=300)
    assert f"(127.0.0.1) is refused: its bench signature is {signature()}, and" in said


def test_nginx_passes_nets_orders_and_events_over_tls(run_copy, tmp_path):
    nginx, port = program("nginx"), free_port()
    certificate, key = tmp_path / "fullchain.pem", tmp_path / "privkey.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    names = ["-addext", "subjectAltName=DNS:localhost"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([program("openssl"), *request.split(), *names, *files], check=True)
    public_url = f"https://localhost:{port}"
    with served(run_copy, public_url=public_url) as url:
        site = (DEPLOY / "nginx.conf").read_text()
        for example, ours in {
            "/etc/letsencrypt/live/ladder.example.org": str(tmp_path),
            "listen 80;": f"listen 127.0.0.1:{free_port()};",
            "listen 443": f"listen 127.0.0.1:{port}",
            "http://127.0.0.1:8470": url,
        }.items():
            site = site.replace(example, ours)
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        scratch = "".join(f"{kind}_temp_path {tmp_path};" for kind in kinds)
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}"
            f"http {{ access_log off; {scratch} {site} }}"
        )
        trust = ssl.create_default_context(cafile=certificate)
        with (
            subprocess.Popen([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as proxy,
            httpx2.Client(base_url=public_url, verify=trust, timeout=60) as client,
        ):
            try:
                use_through_a_proxy(client, run_copy)
            finally:
                proxy.terminate()


def use_through_a_proxy(client, run):
    def is_up():
        with suppress(httpx2.ConnectError):
            return client.get("/healthz").is_success

    wait_until(is_up, seconds=30)
    assert client.get("/api/status").status_code == 401
    login = client.post("/login", json={"token": (run / "read-token").read_text()})
    assert "Secure" in login.headers["set-cookie"]
    net = client.get("/nets/champion")
    assert net.headers["etag"] == f'"{sha256(net.content)}"'
    with client.stream("GET", "/api/events") as stream:
        lines = stream.iter_lines()
        assert '"queued": []' in next(lines)
        headers = bearer(run / "token") | {"Origin": str(client.base_url)}
        client.post("/api/candidates", content=net.content, headers=headers).raise_for_status()
        assert any("gate the submitted" in line for line in lines)
