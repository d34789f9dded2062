import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import chess.pgn
import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from fishladder_engine.arch import MAX_NET_BYTES
from fishladder_engine.exports import export_net
from fishladder_services.steering import Steering
from fishladder_storage.files import sha256
from fishladder_storage.run_folder import RunFolder
from running import Background, bearer, contents, served


@pytest.fixture
def client(run_copy):
    with served(run_copy) as url, httpx2.Client(base_url=url, timeout=300) as client:
        yield client


def test_a_net_is_the_same_by_every_name(client):
    champion = client.get("/api/status").json()["champion_generation"]
    digest = champion["sha256"]
    for name in ("champion", f"generation/{champion['number']}", digest):
        whole = client.get(f"/nets/{name}")
        assert whole.headers["etag"] == f'"{digest}"' == f'"{sha256(whole.content)}"'
        head = client.head(f"/nets/{name}")
        assert (head.content, head.headers["content-length"]) == (b"", str(len(whole.content)))
        part = client.get(f"/nets/{name}", headers={"Range": "bytes=10-19"})
        assert (part.status_code, part.content) == (206, whole.content[10:20])
        for tags, code in ((f'"x", W/"{digest}"', 304), ('"other"', 200)):
            assert client.get(f"/nets/{name}", headers={"If-None-Match": tags}).status_code == code
    resumed = client.get("/nets/champion", headers={"Range": "bytes=10-", "If-Range": '"older"'})
    assert sha256(resumed.content) == digest
    assert client.get("/nets/generation/9").status_code == 404
    assert client.get(f"/nets/{'0' * 64}").status_code == 404


def test_a_net_is_exported_if_the_format_can_hold_it(client):
    refusal = client.get("/nets/champion?format=stockfish12")
    assert (refusal.status_code, "reads only halfkp" in refusal.text) == (422, True)
    assert client.get("/nets/champion?format=other").status_code == 422
    exported = client.get("/nets/champion?format=bullet")
    assert exported.headers["etag"] == f'"{sha256(exported.content)}"'
    assert exported.content == export_net(client.get("/nets/champion").content, "bullet")


def test_a_damaged_net_is_not_served(client, run_copy):
    digest = client.get("/nets/champion").headers["etag"].strip('"')
    RunFolder(run_copy).net(digest).write_bytes(b"damaged")
    answer = client.get("/nets/champion")
    assert (answer.status_code, "differs from its hash" in answer.text) == (500, True)


def test_a_generations_report_agrees_with_itself(client):
    report = client.get("/api/generations/1").json()
    generation, match = report["generation"], report["gate"]["match"]
    assert match["llr_path"][-1] == [
        sum(match["ptnml"]),
        pytest.approx(generation["llr"], abs=1e-3),
    ]
    assert (
        sum(each["positions"] for each in report["data"]) == report["training"]["window_positions"]
    )
    assert {each["match"]["kind"] for each in report["rating_matches"]} == {"rating", "anchor"}


def test_stored_games_replay_as_their_pgn_does(client):
    titles = client.get("/api/generations/1/games").json()
    pgn = io.StringIO(client.get("/api/generations/1/games.pgn").text)
    assert len(titles) == 10
    for title in titles:
        game = chess.pgn.read_game(pgn)
        replay = client.get(f"/api/generations/1/games/{title['number']}").json()
        assert not game.errors
        assert game.headers["White"] == f"generation {title['white']}"
        assert game.headers["Result"] == {1: "1-0", 0: "1/2-1/2", -1: "0-1"}[title["result"]]
        assert game.end().board().fen() == replay["moves"][-1]["fen"]
        if title["ending"] == "adjudicated win":
            assert replay["moves"][-1]["score"] * title["result"] > 0


def test_analysis_finds_a_mate_and_is_rationed(client):
    asked = {"generation": 1, "moves": "f2f3 e7e5 g2g4"}
    found = client.get("/api/analysis", params=asked).json()
    assert (found["move"], found["mate"]) == ("d8h4", 1)
    ended = client.get("/api/position", params={"moves": "f2f3 e7e5 g2g4 d8h4"}).json()
    assert (ended["outcome"], ended["legal_moves"]) == ("0-1, checkmate", [])
    for wrong in ({"nodes": 10**9}, {"moves": "e2e5"}, {"moves": "0000"}, {"fen": "8/8 w"}):
        assert client.get("/api/analysis", params=asked | wrong).status_code == 422

    greedy = {"generation": 1, "nodes": 300_000}
    answers = (client.get("/api/analysis", params=greedy) for _ in range(300))
    refusal = next(answer for answer in answers if answer.status_code != 200)
    assert (refusal.status_code, int(refusal.headers["retry-after"]) > 0) == (429, True)


def test_events_follow_the_run(client, run_copy):
    with client.stream("GET", "/api/events") as stream:
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        assert next(events)["queued"] == []
        Steering(RunFolder(run_copy)).rollback(1)
        assert next(e["queued"] for e in events if e["queued"]) == ["roll back to generation 1"]


def test_metrics_agree_with_the_status(client):
    status = client.get("/api/status").json()
    families = text_string_to_metric_families(client.get("/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert values["fishladder_positions",] == status["positions"]
    assert values["fishladder_cpu_seconds_total",] == status["cpu_seconds"]
    assert values["fishladder_state", "stopped"] == 1
    assert sum(v for key, v in values.items() if key[0] == "fishladder_generations") == 3


def test_http_sets_only_numbers_and_choices(client, run_copy):
    client.headers.update(bearer(run_copy / "token"))
    for change in ({"rating.anchors": ["uci:sh"]}, {"start": "/x"}, {"schedule": []}, {}):
        assert client.post("/api/settings", json=change).status_code == 422
    assert client.post("/api/settings", json={"rating": {"anchors": "uci:sh"}}).status_code == 422
    assert client.get("/api/status").json()["queued"] == []
    client.post("/api/settings", json={"selfplay.nodes": 77}).raise_for_status()
    values = {each["key"]: each["value"] for each in client.get("/api/settings").json()}
    assert values["selfplay.nodes"] == 77


def test_uploads_are_limited_and_checked(client, run_copy):
    client.headers.update(bearer(run_copy / "token"))
    net, before = client.get("/nets/generation/1").content, contents(run_copy / "nets")
    assert client.post("/api/candidates", content=net[:-1]).status_code == 422
    assert client.post("/api/candidates", content=net, params={"note": "a\nb"}).status_code == 422
    megabytes = (bytes(10**6) for _ in range(MAX_NET_BYTES // 10**6 + 1))
    assert client.post("/api/candidates", content=megabytes).status_code == 413
    assert client.post("/api/settings", json={"x": "y" * 10**5}).status_code == 413
    assert contents(run_copy / "nets") == before
    assert client.post("/api/candidates", content=net).status_code == 200


def test_a_read_only_copy_is_served(run_copy):
    script = 'mount --bind -o ro "$0" "$0" && exec "$@"'
    read_only = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(run_copy)]
    if not shutil.which("unshare") or subprocess.run([*read_only, "true"]).returncode:
        pytest.skip("this machine lets us make no read-only mount")
    with Background("serve", run_copy, "--port=0", prefix=read_only) as server:
        assert len(httpx2.get(f"{server.url}/api/status").json()["generations"]) == 3
        assert httpx2.get(f"{server.url}/nets/champion").status_code == 200
        order = httpx2.post(f"{server.url}/api/pause", headers=bearer(run_copy / "token"))
        assert (order.status_code, "read-only" in order.text) == (422, True)
        assert server.end() == 0


def test_schemathesis_finds_no_fault(client, run_copy, tmp_path):
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{client.base_url}/openapi.json", "--max-examples=15", "--seed=1"),
        *("--header", "Authorization: " + bearer(run_copy / "token")["Authorization"]),
        # The stream never ends. And no schema can say which FEN, net or setting is a valid one.
        *("--exclude-path=/api/events", "--exclude-checks=positive_data_acceptance"),
    ]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
