import httpx2
import pytest

from running import bearer, served, status_of

READS = ["/", "/api/status", "/api/log", "/nets/champion", "/metrics", "/openapi.json"]
WRITES = ["pause", "resume", "stop", "candidates", "rollback", "settings"]
PROXY = {"public_url": "https://ladder.test/run"}


def codes(url, headers=None):
    return {httpx2.get(url + path, headers=headers).status_code for path in READS}


@pytest.mark.parametrize(
    ("exposure", "without_token"),
    [({}, 200), ({"host": "0.0.0.0"}, 401), (PROXY, 401), (PROXY | {"public": True}, 200)],
)
def test_who_may_read_and_steer(run_copy, exposure, without_token):
    steers, reads = bearer(run_copy / "token"), bearer(run_copy / "read-token")
    with served(run_copy, **exposure) as url, httpx2.Client(base_url=url) as client:
        assert codes(url) == codes(url, {"Authorization": "Bearer guess"}) == {without_token}
        assert codes(url, reads) == codes(url, steers) == {200}
        assert client.get("/healthz").text == "ok"
        for order in WRITES:
            assert client.post(f"/api/{order}").status_code == 401
            assert client.post(f"/api/{order}", headers=reads).status_code == 403
        assert status_of(run_copy)["reason"] == "it has 3 verdicts"
        assert client.post("/api/pause", headers=steers).status_code == 200
        assert "paused" in status_of(run_copy)["reason"]


def test_an_unannounced_proxy_does_not_open_the_run(finished_run):
    with served(finished_run) as url:
        assert codes(url, {"X-Forwarded-For": "192.0.2.1"}) == {401}


@pytest.mark.parametrize(
    ("exposure", "host", "code"),
    [
        ({}, "localhost:9999", 200),
        ({}, "[::1]:8470", 200),
        ({}, "other.test", 400),
        ({}, "127.0.0.1.other.test", 400),
        ({}, "192.0.2.1", 400),
        ({}, "[", 400),
        ({"host": "0.0.0.0"}, "192.0.2.1:8470", 200),
        ({"host": "0.0.0.0", "public": True}, "other.test", 400),
        (PROXY, "Ladder.test", 200),
        (PROXY, "other.test", 400),
    ],
)
def test_foreign_hosts_are_refused(finished_run, exposure, host, code):
    with served(finished_run, **exposure) as url:
        headers = bearer(finished_run / "token") | {"Host": host}
        assert httpx2.get(f"{url}/api/status", headers=headers).status_code == code


def test_other_sites_may_only_link(run_copy):
    token = bearer(run_copy / "token")
    with served(run_copy) as url, httpx2.Client(base_url=url, headers=token) as client:
        for origin, code in (("http://other.test", 403), ("null", 403), (url, 200)):
            assert client.post("/api/resume", headers={"Origin": origin}).status_code == code
        foreign = {"Sec-Fetch-Site": "cross-site"}
        assert client.get("/api/status", headers=foreign).status_code == 403
        assert client.get("/", headers=foreign | {"Sec-Fetch-Dest": "document"}).status_code == 200


def test_a_login_only_reads_and_ends_with_its_token(run_copy):
    with served(run_copy, host="0.0.0.0") as url, httpx2.Client(base_url=url) as client:
        assert client.post("/login", json={"token": "guess"}).status_code == 401
        token = (run_copy / "token").read_text().strip()
        cookie = client.post("/login", json={"token": token}).headers["set-cookie"]
        assert "HttpOnly" in cookie
        assert token not in cookie
        assert client.get("/api/status").status_code == 200
        assert client.post("/api/pause").status_code == 401
        (run_copy / "read-token").write_text("")
        assert client.get("/api/status").status_code == 401


def test_no_token_is_logged(finished_run):
    log = (finished_run / "logs" / "run.log").read_text()
    assert "promoted" in log
    for name in ("token", "read-token"):
        assert (finished_run / name).read_text().strip() not in log
