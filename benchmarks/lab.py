"""Machines made of namespaces, on a network of their own with no route out.

Nothing here touches the real machine's network or disks, and all of it ends with the script.
"""

import os
import re
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from fishladder_process import FISHLADDER
from waiting import wait_until

HEAD = "10.77.0.1:6379"
NO_NAMESPACES = 77  # The exit status where the kernel or a missing program forbids a lab.
_UNSHARE = "unshare --user --map-root-user --net --mount --uts --pid --mount-proc --kill-child"
_INSIDE = "FISHLADDER_LAB"


def enter_lab() -> Path:
    """Start this script again as the head machine. Returns a folder that only it has."""
    if _INSIDE not in os.environ:
        trial = f"{_UNSHARE} sh -c 'ip link add type veth && ip link add type bridge && nsenter -V'"
        os.environ["PATH"] += ":/usr/sbin:/sbin"
        if (tried := subprocess.run(trial, shell=True, capture_output=True, text=True)).returncode:
            print(f"cannot make network namespaces: {tried.stderr.strip()}", file=sys.stderr)
            sys.exit(NO_NAMESPACES)
        with tempfile.TemporaryDirectory(prefix="l", dir="/tmp") as home:  # Short, for sockets.
            reaper = ["bash", "-c", '"$@"; exit $?', "-"]
            command = [*_UNSHARE.split(), *reaper, sys.executable, *sys.argv]
            sys.exit(subprocess.call(command, env=os.environ | {_INSIDE: home}))
    home = os.environ[_INSIDE]
    os.environ.update(RAY_AUTH_TOKEN=secrets.token_hex(32), TMPDIR=home)
    shell(
        "hostname head; ip link set lo up; ip link add lan type bridge; "
        "ip link set lan address 02:00:00:00:00:01 up; ip address add 10.77.0.1/24 dev lan"
    )
    return Path(home)


def shell(script: str, prefix: Sequence[str] = ()) -> None:
    subprocess.run([*prefix, "sh", "-ec", script], check=True)


def packets_without_a_route(pid: int) -> int:
    """Every try to reach the outside from that process's machine counts here."""
    names, values = Path(f"/proc/{pid}/net/snmp").read_text().splitlines()[:2]
    return int(values.split()[names.split().index("OutNoRoutes")])


class Program:
    """A command in the background, with all that it prints."""

    def __init__(self, *command: object, **environment: str) -> None:
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        self.process = psutil.Popen(
            [*map(str, command)], stdout=self._log, stderr=self._log, env=os.environ | environment
        )

    @property
    def output(self) -> str:
        return Path(self._log.name).read_text()

    def wait_for(self, pattern: str, after: int = 0) -> re.Match[str]:
        """`after` is an earlier length of the output."""

        def found() -> re.Match[str] | None:
            has_ended = self.process.poll() is not None
            match = re.search(pattern, self.output[after:])
            assert match or not has_ended, f"it ended before {pattern!r}:\n{self.output}"
            return match

        match = wait_until(found, repr(pattern))
        assert match
        return match

    def family(self) -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def kill_family(self) -> None:
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()


def start_head(workers: int) -> Program:
    head = Program(FISHLADDER, "node", "--ip=10.77.0.1", f"--workers={workers}")
    head.wait_for("The node is up")
    return head


class Machine:
    """Another computer on the lab's network. It sees nothing of the head's folder."""

    def __init__(self, number: int) -> None:
        self.name, self.ip = f"node{number}", f"10.77.0.{number}"
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "sh", "-c", "echo; read _"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout and self._holder.stdout.readline()
        self.pid = self._holder.pid
        self._enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--uts"]
        shell(f"ip link add {self.name} up master lan type veth peer name eth0 netns {self.pid}")
        self.shell(
            f"hostname {self.name}; mount -t tmpfs own {os.environ[_INSIDE]}; ip link set lo up; "
            f"ip link set eth0 up; ip address add {self.ip}/24 dev eth0"
        )

    def shell(self, script: str) -> None:
        shell(script, self._enter)

    def join(self, workers: int = 1, **environment: str) -> Program:
        options = f"--ip={self.ip}", f"--join={HEAD}", f"--workers={workers}"
        self.node = Program(*self._enter, FISHLADDER, "node", *options, **environment)
        return self.node

    def cut_off(self) -> None:
        """Its link stays up, and its packets vanish."""
        shell(f"ip link set {self.name} nomaster")

    def reconnect(self) -> None:
        shell(f"ip link set {self.name} master lan")
