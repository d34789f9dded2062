import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fishladder_storage.files import file_sha256, sha256
from fishladder_storage.run_folder import RunFolder
from running import Background, fishladder, new_run, served, status_of
from waiting import wait_until


@contextmanager
def answering(body, length):
    """A server that promises the net b"whole net" and sends `body`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.send_header("ETag", f'"{sha256(b"whole net")}"')
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_pull_downloads_only_what_is_new(finished_run, tmp_path):
    out, status = tmp_path / "net", status_of(finished_run)
    with served(finished_run) as url:
        pulls = [json.loads(fishladder("pull", url, "--out", out, "--json").stdout) for _ in "12"]
        assert [each["downloaded"] for each in pulls] == [True, False]
        assert file_sha256(out) == status["champion_generation"]["sha256"]
        fishladder("pull", url, "--out", out, "--generation=0")
    assert file_sha256(out) == status["start"]["sha256"]


@pytest.mark.parametrize(("body", "cause"), [(b"wrong net", "its hash"), (b"whole", "no answer")])
def test_a_bad_download_keeps_the_old_file(tmp_path, refused, body, cause):
    out = tmp_path / "net"
    out.write_bytes(b"old")
    with answering(body, length=9) as url:
        assert cause in refused("pull", url, "--out", out, status=1)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_pull_says_what_is_missing(tmp_path, refused, monkeypatch):
    folder, out = new_run(tmp_path / "run"), f"--out={tmp_path / 'net'}"
    assert "not a run's URL" in refused("pull", "localhost:8470", out)
    with served(folder.root, host="0.0.0.0") as url:
        assert "FISHLADDER_TOKEN" in refused("pull", url, out)
        monkeypatch.setenv("FISHLADDER_TOKEN", folder.read_token.read_text())
        assert "no net has been promoted yet" in refused("pull", url, out, status=1)
        assert "only reads" in refused("stop", url)
    with answering(b"<html>", length=6) as url:
        assert "does not answer as a fishladder run" in refused("status", url, status=1)


def test_watch_follows_promotions_through_a_restart(run_copy, tmp_path):
    out, generations = tmp_path / "net", status_of(run_copy)["generations"]

    def promote_and_see(number):
        with RunFolder(run_copy).ledger(writable=True) as ledger:
            ledger.set_fact("champion", number)
        wait_until(lambda: out.exists() and file_sha256(out) == generations[number - 1]["sha256"])

    with served(new_run(tmp_path / "empty").root) as url:
        watcher = Background("pull", url, "--out", out, "--watch")
        watcher.wait_for("Waiting: .*no net has been promoted")
    with watcher:
        watcher.wait_for("Waiting: no answer")
        with served(run_copy, port=int(url.rpartition(":")[2])):
            promote_and_see(1)
            promote_and_see(2)
        assert watcher.end() == 0
