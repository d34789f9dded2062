"""The service under load: a huge ledger, many pulls at once, and many open dashboards.

uv run python benchmarks/service.py [ledger] [pulls] [dashboards]
"""

import hashlib
import json
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx2
from pydantic_core import to_json

from fishladder_engine.arch import Arch
from fishladder_engine.netfile import random_net
from fishladder_process import fishladder, started
from fishladder_services.status import read_status
from fishladder_storage.ledger import Ledger
from fishladder_storage.run_folder import RunFolder

GENERATIONS, GAMES, UNITS_A_ROUND = 5000, 10_000_000, 32
PULLS, DASHBOARDS, DASHBOARD_SECONDS = 200, 50, 90
ONE_SMALL_GENERATION = (
    *("--set=start=random", "--set=selfplay.min_positions=50000", "--set=gate.nodes=200"),
    *("--generations=1", "--port=0"),
)


def repeat_first_row(ledger: Ledger, table: str, rows: int, **columns: str) -> None:
    """Fill a table with copies of one real row. `columns` are SQL, in the row's index `i`."""
    names = [name for (name,) in ledger.query("SELECT name FROM pragma_table_info(?)", table)]
    values = ", ".join(columns.get(name, name) for name in names)
    ledger.query(f"CREATE TEMP TABLE model AS SELECT * FROM {table} WHERE rowid = 1")
    ledger.query(
        f"WITH RECURSIVE counter(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM counter WHERE i < ?) "
        f"INSERT OR IGNORE INTO {table} SELECT {values} FROM counter, model",
        rows,
    )
    ledger.query("DROP TABLE model")


def inflate(ledger: Ledger) -> None:
    """Most games are cut to two plies, so that the file takes 1.5 GB and not 10."""
    units, games_a_gate = GENERATIONS * UNITS_A_ROUND, GAMES // GENERATIONS
    whole = f"i / {games_a_gate} + 1 = {GENERATIONS}"
    repeat_first_row(ledger, "generations", GENERATIONS, number="i", parent="i - 1")
    repeat_first_row(ledger, "matches", 6 * GENERATIONS, id="i", generation="i / 6")
    repeat_first_row(ledger, "events", 4 * GENERATIONS, id="i")
    rounds = f"i / {UNITS_A_ROUND}"
    repeat_first_row(ledger, "units", units, number="i", round=rounds, player=rounds)
    repeat_first_row(
        ledger,
        "trainings",
        GENERATIONS,
        generation="i",
        first_unit=f"max(1, i * {UNITS_A_ROUND} - 1600)",  # 400M positions in the largest units.
        last_unit=f"i * {UNITS_A_ROUND}",
    )
    repeat_first_row(
        ledger,
        "games",
        GAMES - 1,
        generation=f"i / {games_a_gate} + 1",
        number=f"i % {games_a_gate}",
        moves=f"iif({whole}, moves, substr(moves, 1, 4))",
        scores=f"iif({whole}, scores, '[0,0]')",
    )


def huge_ledger(run: Path) -> None:
    def show(name: str, action: object) -> None:
        times = []
        for _ in range(15):
            began = time.perf_counter()
            action()
            times.append(1000 * (time.perf_counter() - began))
        print(f"{name:<36}median {statistics.median(times):5.1f} ms, worst {max(times):5.1f}")

    def status_text() -> str:
        with folder.ledger() as ledger:
            return to_json(read_status(folder, ledger)).decode()

    fishladder("run", run, *ONE_SMALL_GENERATION)
    folder, last = RunFolder(run), f"/api/generations/{GENERATIONS}"
    with folder.ledger(writable=True) as ledger:
        inflate(ledger)
        print(f"{ledger.scalar('SELECT count(*) FROM games'):,} games in the ledger")
    show("status, without Python's start", status_text)
    with started("serve", run) as (_, url), httpx2.Client(base_url=url) as client:
        pages = "/api/status", "/api/summary", last, f"{last}/games", f"{last}/games/7"
        for path in (*pages, "/api/workers", "/api/log", "/api/settings", "/metrics"):
            show(path, lambda path=path: client.get(path).raise_for_status())


def many_pulls(run: Path) -> None:
    net = run.with_suffix(".net")
    net.write_bytes(random_net(Arch.parse("halfkp-256-32-32"), 0))
    fishladder("run", run, f"--set=start={net}", "--generations=0", "--port=0")
    for pulls in (PULLS // 10, PULLS):
        together = threading.Barrier(pulls)

        def pull(_: int, together: threading.Barrier = together) -> bool:
            digest = hashlib.sha256()
            with client.stream("GET", "/nets/champion") as response:
                together.wait(120)
                for chunk in response.iter_bytes():
                    digest.update(chunk)
            return response.headers["etag"] == f'"{digest.hexdigest()}"'

        unlimited = httpx2.Limits(max_connections=None)
        with (
            started("serve", run) as (server, url),
            httpx2.Client(base_url=url, limits=unlimited, timeout=120) as client,
            ThreadPoolExecutor(pulls) as threads,
        ):
            client.head("/nets/champion")
            idle, began = server.memory_info().rss, time.monotonic()
            verified = sum(threads.map(pull, range(pulls)))
            about = Path(f"/proc/{server.pid}/status").read_text()
            peak = 1024 * int(about.partition("VmHWM:")[2].split()[0])
        print(
            f"{verified} of {pulls} pulls of {net.stat().st_size / 1e6:.0f} MB verify in "
            f"{time.monotonic() - began:.1f} s; server {idle / 1e6:.0f} MB, peak {peak / 1e6:.0f}"
        )


def many_dashboards(run: Path) -> None:
    """They are served by a process of their own, so that its CPU time is all theirs."""

    def overview_page() -> None:
        revision = None
        with suppress(httpx2.HTTPError), client.stream("GET", "/api/events") as events:
            for line in events.iter_lines():
                if (
                    line.startswith("data:")
                    and (now := json.loads(line[5:])["revision"]) != revision
                ):
                    revision = now
                    client.get("/api/status")

    def cpu_seconds() -> tuple[float, float]:
        return sum(server.cpu_times()[:2]), client.get("/api/summary").json()["cpu_seconds"]

    with (
        started("run", run, "--workers=2"),
        ThreadPoolExecutor(DASHBOARDS) as threads,
        started("serve", run) as (server, url),
    ):
        client = httpx2.Client(base_url=url, limits=httpx2.Limits(max_connections=None), timeout=60)
        while client.get("/api/summary").json()["state"] == "waiting":
            time.sleep(0.5)
        before = cpu_seconds()
        for _ in range(DASHBOARDS):
            threads.submit(overview_page)
        time.sleep(DASHBOARD_SECONDS)
        serving, working = (now - then for now, then in zip(cpu_seconds(), before, strict=True))
    print(
        f"{DASHBOARDS} dashboards took {serving:.2f} CPU-s beside the run's {working:.0f}: "
        f"{serving / (serving + working):.1%}"
    )


if __name__ == "__main__":
    parts = {"ledger": huge_ledger, "pulls": many_pulls, "dashboards": many_dashboards}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch, "run"))
