"""Seeded faults against a run on three machines, which must end as an unbroken run on one does.

uv run python benchmarks/faults.py [--faults 200] [--seed N] [--json]

`--faults 0` is the short version that the tests run: one fault of each kind but the slowest.
"""

import argparse
import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from fishladder_process import FISHLADDER, fishladder, outcome, report_of
from fishladder_storage.files import is_intact
from fishladder_storage.records import Generation, Unit
from fishladder_storage.run_folder import RunFolder
from lab import (
    HEAD,
    Machine,
    Program,
    enter_lab,
    packets_without_a_route,
    shell,
    start_head,
)
from waiting import is_alive, wait_until

# Rounds of under a second, and a schedule whose stages a resumed run must keep its place in.
CONFIG = """
preset = "quick"
start = "random"
selfplay = {nodes = 100, min_positions = 6000, max_positions = 9000, min_unit_positions = 1000}
train = {arch = "piece-32", batch_size = 512, td_lambda = 0.95, max_window_positions = 60000}
gate = {nodes = 100, max_pairs = 30, stored_pairs = 2}
rating = {nodes = 100, pairs = 6, anchor_pairs = 2}
storage.min_free_mb = 2
schedule = [
    {from_positions = 14_000, selfplay = {nodes = 60, ahead = 0.5}},
    {from_positions = 150_000, train = {arch = "piece-64"}},
]
"""
PLAYING, TRAINING = ("ray::_play_and_pack", "ray::play_pairs"), "ray::_with_shards"
DOOMED = Path(__file__).with_name("doomed_coordinator.py")
# How often each kind is drawn. Those that start Ray again cost the most.
WEIGHTS = {
    "truncate_a_shard": 10,
    "alter_a_shard": 10,
    "swap_a_shard": 10,
    "delete_a_shard": 10,
    "kill_a_worker": 18,
    "kill_the_trainer": 8,
    "fill_the_disk": 10,
    "join_another_version": 0,
    "kill_the_coordinator": 8,
    "kill_the_coordinator_after_a_rename": 8,
    "kill_a_node": 3,
    "cut_a_node_off": 1,
}
# Only in a long run, since they mostly wait.
SLOW = *["freeze_a_worker"] * 2, "cut_a_node_off_until_it_is_given_up", "kill_the_head"


class Trial:
    def __init__(self, home: Path, seed: int) -> None:
        self.draws, self.config = random.Random(seed), home / "config.toml"
        self.config.write_text(f"seed = {seed}\n{CONFIG}")
        self.disk = home / "disk"
        shell(f"mkdir {self.disk}; mount -t tmpfs -o size=200m disk {self.disk}")
        self.folder = RunFolder(self.disk / "run")
        self.faults: Counter[str] = Counter()
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.printed = ""
        self.head = start_head(workers=0)
        self.machines = [Machine(2), Machine(3)]
        for machine in self.machines:
            machine.join()

    def start(self, *options: str, die_at_file_event: int = 0) -> None:
        options = f"--config={self.config}", "--port=0", f"--ray-address={HEAD}", *options
        self.run = Program(
            sys.executable, DOOMED, die_at_file_event, "run", self.folder.root, *options
        )

    def kill_the_first_start(self) -> None:
        self.start(die_at_file_event=self.draws.randint(1, 24))
        self._bury()

    def kill_the_coordinator(self) -> None:
        time.sleep(self.draws.random())
        self.run.process.kill()
        self._bury()
        self.start()

    def kill_the_coordinator_after_a_rename(self) -> None:
        self.run.process.send_signal(signal.SIGUSR1)
        self._bury()
        self.start()

    def kill_a_worker(self) -> None:
        self._signal(PLAYING, signal.SIGKILL)

    def kill_the_trainer(self) -> None:
        self._signal(TRAINING, signal.SIGKILL)

    def freeze_a_worker(self) -> None:
        frozen = self._signal(PLAYING, signal.SIGSTOP)
        self._await_a_generation("a frozen worker holds up its round", 2)
        with suppress(psutil.NoSuchProcess):
            frozen.resume()

    def kill_a_node(self) -> None:
        machine = self.draws.choice(self.machines)
        machine.node.kill_family()
        self._await_joining(machine)

    def kill_the_head(self) -> None:
        self.head.kill_family()
        began = time.monotonic()
        assert wait_until(lambda: self.run.process.poll(), "the run to end without its head")
        self.seconds["a run ends after its head"].append(time.monotonic() - began)
        self.head = start_head(workers=0)
        self.start()

    def cut_a_node_off(self) -> None:
        """Its results arrive once their twins have been stored."""
        machine = self.draws.choice(self.machines)
        machine.cut_off()
        self._await_a_generation("a cut holds up its round", 2)
        machine.reconnect()

    def cut_a_node_off_until_it_is_given_up(self) -> None:
        machine, mark, began = self.machines[1], len(self.run.output), time.monotonic()
        machine.cut_off()
        self.run.wait_for(f"Node {machine.name} .* has left", mark)
        self.seconds["a cut node is given up"].append(time.monotonic() - began)
        machine.reconnect()
        self.run.wait_for(f"Node {machine.name} .* joins", mark)

    def fill_the_disk(self) -> None:
        """To the last byte, as another program would."""
        url, filler = self.run.wait_for(r"Dashboard: (\S+)\n")[1], self.disk / "filler"
        mark = len(self.run.output)
        with filler.open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(2**20))
        self.run.wait_for("Waiting: the disk", mark)
        status = json.load(urllib.request.urlopen(f"{url}/api/status"))
        assert (status["state"], status["reason"]) == ("waiting", "the disk is full"), status
        assert urllib.request.urlopen(f"{url}/nets/champion").read()
        filler.unlink()

    def truncate_a_shard(self) -> None:
        path = self._a_shard()
        with suppress(FileNotFoundError):
            os.truncate(path, self.draws.randrange(path.stat().st_size))

    def alter_a_shard(self) -> None:
        with self._a_shard().open("r+b") as file:
            data = bytearray(file.read())
            data[self.draws.randrange(len(data))] ^= 1 << self.draws.randrange(8)
            file.seek(0)
            file.write(data)

    def swap_a_shard(self) -> None:
        """For another that is valid, which only its hash betrays."""
        path = self._a_shard()
        path.write_bytes(self._a_shard(besides=path).read_bytes())

    def delete_a_shard(self) -> None:
        self._a_shard().unlink()

    def inflict(self, kind: str) -> None:
        print(
            f"{time.strftime('%X')} {self.faults.total() + 1}: {kind}", file=sys.stderr, flush=True
        )
        getattr(self, kind)()
        self.faults[kind] += 1

    def await_work(self) -> None:
        """So that each fault meets a run that has got over the last."""
        self.run.wait_for("Node .* joins")
        before = self._progress()
        self._await(lambda: self._progress() != before, "the run to go on")

    def join_another_version(self) -> None:
        stranger, mark = Machine(4), len(self.run.output)
        stranger.shell(
            "cd $TMPDIR; mkdir fishladder-99.dist-info; "
            "printf 'Name: fishladder\\nVersion: 99\\n' > fishladder-99.dist-info/METADATA"
        )
        node = stranger.join(PYTHONPATH=os.environ["TMPDIR"])
        self.run.wait_for(r"Node node4 .* is refused: its fishladder version is 99", mark)
        self._await_a_generation("beside a refused node", 1)
        # The tally is published once a second, and a generation can be quicker.
        tasks = self._await(lambda: self._tasks_on("node4"), "the refused node's tally")
        assert tasks == [1], f"a refused node only says what it is, but did {tasks} tasks"
        node.kill_family()

    def finish(self) -> int:
        """Stop, have `verify` name what is damaged, and have the run mend it."""
        self.run.process.terminate()
        assert self.run.process.wait() == 0, self.run.output
        self.printed += self.run.output
        self.inflict("alter_a_shard")
        verify = [FISHLADDER, "verify", self.folder.root, "--json"]
        found = json.loads(subprocess.run(verify, capture_output=True).stdout)["problems"]
        assert {each["path"] for each in found} == self._damaged_shards() != set(), found
        last = self._generations() + 1
        self.start(f"--generations={last}")
        assert self.run.process.wait() == 0, self.run.output
        assert "Traceback" not in (printed := self.printed + self.run.output), printed
        report = report_of("verify", self.folder.root, "--replay=5", "--workers=1")
        assert len(report["replayed"]) == 5
        return last

    def _bury(self) -> None:
        assert wait_until(self.run.process.poll, "the coordinator's end") == -9, self.run.output
        self.printed += self.run.output
        wait_until(lambda: not self._workers((*PLAYING, TRAINING)), "orphans to stop", 60)

    def _workers(self, titles: str | tuple[str, ...]) -> list[psutil.Process]:
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if "".join(process.cmdline()[:1]).startswith(titles) and is_alive(process.pid):
                    found.append(process)
        return found

    def _signal(self, title: str | tuple[str, ...], number: int) -> psutil.Process:
        worker = self.draws.choice(
            self._await(lambda: self._workers(title), f"a worker in {title}")
        )
        worker.send_signal(number)
        return worker

    def _await_joining(self, machine: Machine) -> None:
        mark, began = len(self.run.output), time.monotonic()
        machine.join()
        self.run.wait_for(f"Node {machine.name} .* joins", mark)
        self.seconds["from `node` to its admission"].append(time.monotonic() - began)

    def _await_a_generation(self, name: str, count: int) -> None:
        wanted, began = self._generations() + count, time.monotonic()
        self._await(lambda: self._generations() >= wanted, name)
        self.seconds[name].append(time.monotonic() - began)

    def _await(self, condition, what):
        def check():
            assert self.run.process.poll() is None, self.run.output
            return condition()

        try:
            return wait_until(check, what)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.run.output}") from None

    def _tasks_on(self, node: str) -> list[int]:
        with self.folder.ledger() as ledger:
            return [w["tasks"] for w in ledger.fact("workers") if w["name"].startswith(node)]

    def _generations(self) -> int:
        with self.folder.ledger() as ledger:
            return ledger.next_key(Generation) - 1

    def _progress(self) -> tuple[int, int]:
        with self.folder.ledger() as ledger:
            return ledger.fact("games", 0), ledger.next_key(Generation)

    def _units(self) -> list[Unit]:
        with self.folder.ledger() as ledger:
            return ledger.all(Unit, "WHERE digest IS NOT NULL")

    def _damaged_shards(self) -> set[str]:
        damaged = (
            path
            for unit in self._units()
            if not is_intact(path := self.folder.shard(unit), unit.sha256)
        )
        return {str(path.relative_to(self.folder.root)) for path in damaged}

    def _a_shard(self, besides: Path | None = None) -> Path:
        """One that is whole. Half of the time it is among the newest, which the trainer reads."""

        def whole() -> list[Path]:
            units = self._units()
            units = units[-8:] if self.draws.random() < 0.5 else units
            paths = ((self.folder.shard(unit), unit.sha256) for unit in units)
            return [path for path, digest in paths if path != besides and is_intact(path, digest)]

        return self.draws.choice(wait_until(whole, "a shard to damage"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    home, began = enter_lab(), time.monotonic()
    trial = Trial(home, options.seed)
    for _ in range(1 + options.faults // 50):
        trial.inflict("kill_the_first_start")
    kinds = [*WEIGHTS, *(SLOW if options.faults else ())]
    more = max(0, options.faults - trial.faults.total() - len(kinds))
    kinds += trial.draws.choices([*WEIGHTS], [*WEIGHTS.values()], k=more)
    trial.start()
    for kind in kinds:
        trial.await_work()
        trial.inflict(kind)
    trial.await_work()
    generations = trial.finish()

    lookups = sum(map(packets_without_a_route, [os.getpid(), *(m.pid for m in trial.machines)]))
    with socket.socket(type=socket.SOCK_DGRAM) as probe, suppress(OSError):
        probe.connect(("10.78.0.1", 9))  # Beyond the lab's network, to see that the count works.
    assert (lookups, packets_without_a_route(os.getpid())) == (0, 1), "Ray looked for a way out"
    for program in (*(machine.node for machine in trial.machines), trial.head):
        program.kill_family()
    unbroken = home / "unbroken"
    same = f"--config={trial.folder.config}", f"--generations={generations}", "--port=0"
    fishladder("run", unbroken, *same, "--workers=2")
    ours, theirs = outcome(trial.folder.root), outcome(unbroken)
    assert not (differing := [key for key in ours if ours[key] != theirs[key]]), differing

    deliveries = re.findall(r"Sent (\d+) of the window's (\d+)", trial.printed)
    result = {
        "faults": dict(trial.faults),
        "same": {name: len(rows) for name, rows in ours.items()},
        "shards in the windows": sum(int(window) for _, window in deliveries),
        "shards sent to the trainer": sum(int(sent) for sent, _ in deliveries),
        "most seconds": {name: round(max(times), 1) for name, times in trial.seconds.items()},
        "seconds": round(time.monotonic() - began),
    }
    print(json.dumps(result, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
