import ipaddress
import itertools
import os
import socket
import time
from dataclasses import replace
from pathlib import Path

import platformdirs
import psutil
import pytest

from fishladder_engine.errors import FishladderError, InputError
from fishladder_workers import jobs, ray_session, scratch
from fishladder_workers import pool as pool_module
from fishladder_workers.pool import Pool
from waiting import wait_until


@pytest.fixture(scope="module")
def pool():
    with Pool(2) as pool:
        yield pool
        started = psutil.Process().children(recursive=True)
        home = Path(pool.submit(os.getenv, "HOME").result())
    psutil.wait_procs(started, timeout=5)
    assert [p for p in started if p.is_running() and p.status() != "zombie"] == []
    assert not home.exists()


def test_results_come_in_dispatch_order(pool):
    def after(seconds, value):
        time.sleep(seconds)
        return value

    calls = [(0.3 if n % 10 == 0 else 0, n) for n in range(30)]
    assert list(pool.in_order(after, calls)) == list(range(30))


def test_an_endless_stream_is_read_lazily(pool):
    numbers = itertools.count()
    results = pool.in_order(abs, ((-n,) for n in numbers))
    assert list(itertools.islice(results, 5)) == [0, 1, 2, 3, 4]
    results.close()
    assert next(numbers) < 30


def test_a_shared_value_arrives_as_itself(pool):
    assert pool.submit(len, pool.share(b"x" * 1_000_000)).result() == 1_000_000
    assert pool.workers == 2


def test_errors_arrive_as_ours(pool):
    def refuse():
        raise InputError("no such thing")

    with pytest.raises(InputError, match=r"^no such thing$"):
        pool.submit(refuse).result()
    with pytest.raises(FishladderError, match=r"ZeroDivisionError.*last of 4 tries"):
        pool.submit(divmod, 1, 0).result()
    assert sum(worker.failures for worker in pool.activity.values()) == 1 + 4


def test_a_net_is_stored_once_whatever_holds_it(pool):
    net = os.urandom(50_000)
    alone, in_a_pair = pool.share(net), pool.share((bytes(bytearray(net)), "other"))
    (digest,) = alone.blobs.keys() & in_a_pair.blobs.keys()
    assert alone.blobs[digest] == in_a_pair.blobs[digest]
    assert pool.submit(lambda a, b: (a, b), alone, in_a_pair).result() == (net, (net, "other"))


def test_a_stuck_task_is_overtaken_and_its_worker_ended(pool, tmp_path, monkeypatch):
    def stick_once(number, mark):
        if number == 2 and not mark.exists():
            mark.write_text(str(os.getpid()))
            time.sleep(3600)
            return "late"
        return number

    monkeypatch.setattr(jobs, "GRACE_SECONDS", 2)
    pool.expect(stick_once, lambda *_: 0.1)
    mark = tmp_path / "mark"
    assert list(pool.in_order(stick_once, ((n, mark) for n in range(40)))) == list(range(40))
    wait_until(lambda: not psutil.pid_exists(int(mark.read_text())), seconds=60)


def test_a_task_that_never_ends_is_given_up(pool, monkeypatch):
    def sleep():
        time.sleep(3600)

    monkeypatch.setattr(jobs, "GRACE_SECONDS", 0)
    monkeypatch.setattr(pool_module, "_RECOUNT_SECONDS", 0)
    pool.expect(sleep, lambda: 0.01)
    with pytest.raises(FishladderError, match=r"not done after.*last of 4 tries"):
        pool.submit(sleep).result()
    with pytest.raises(jobs.JobLost, match="not done after"):
        pool.submit(sleep, node=pool.nodes[0]).result()
    assert pool.submit(abs, -1, cpus=2).result() == 1


def test_a_task_runs_again_when_its_worker_dies(pool, tmp_path):
    def die_once(mark):
        if not mark.exists():
            mark.touch()
            os._exit(1)
        return "second try"

    assert pool.submit(die_once, tmp_path / "mark").result() == "second try"


def test_a_node_that_ray_no_longer_knows_costs_no_tries(pool):
    (real,) = pool.nodes
    lost = replace(real, id=os.urandom(28).hex(), cpus=64)
    pool._roster._nodes = {lost.id: lost, real.id: real}
    pool._counted_at = time.monotonic()
    job = pool.submit(abs, -1, cpus=2)
    assert (job.result(), job.nodes_lost, job.failed_on) == (1, 1, [])
    assert pool.nodes == [real]


def test_ray_is_private(pool):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [s for p in processes if p.status() != "zombie" for s in p.net_connections("tcp")]
    assert len(sockets) > 5
    for each in sockets:
        assert ipaddress.ip_address(each.laddr.ip.removeprefix("::ffff:")).is_loopback
    environment = pool.submit(lambda: dict(os.environ)).result()
    assert environment["RAY_AUTH_MODE"] == "token"
    assert environment["HOME"] != os.environ["HOME"]
    assert (Path(environment["HOME"]) / "ray_bootstrap_config.yaml").exists()
    cache = os.environ.get("FISHLADDER_CACHE_DIR") or platformdirs.user_cache_dir("fishladder")
    assert environment["FISHLADDER_CACHE_DIR"] == cache


def test_a_missing_cluster_is_named(monkeypatch):
    monkeypatch.setattr(ray_session, "_HEAD_SECONDS", 0.1)
    with pytest.raises(InputError, match="HOST:PORT"), Pool(ray_address="head"):
        pass
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(FishladderError, match="no Ray head answers"), Pool(1, address):
            pass


def test_rays_logs_are_trimmed_oldest_first(pool):
    home = Path(pool.submit(os.getenv, "HOME").result())
    logs = home / "ray" / "session_latest" / "logs"
    old = [logs / f"worker-{age}.out" for age in (1, 2, 3)]
    for age, path in enumerate(old, 1):
        path.touch()
        os.truncate(path, 40_000_000)
        os.utime(path, (0, time.time() - 3600 * age))
    scratch.trim_logs(home)
    assert [path.exists() for path in old] == [True, True, False]
    assert (logs / "raylet.out").exists()
