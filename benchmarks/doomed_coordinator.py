"""`fishladder`, made to `kill -9` itself at moments that no other process could hit.

python doomed_coordinator.py N run DIR ...

It dies just before its Nth file operation in DIR, unless N is 0. After SIGUSR1 it dies between
the next rename in DIR and the ledger's commit.
"""

import os
import signal
import sys
import threading

from fishladder_services.cli import main

FILE_EVENTS = "open", "os.mkdir", "os.remove", "os.rename", "os.utime", "sqlite3.connect"


def doom(folder: str, events_left: int) -> None:
    is_armed, renamer = False, None

    def arm(*_: object) -> None:
        nonlocal is_armed
        is_armed = True

    def watch(event: str, arguments: tuple[object, ...]) -> None:
        nonlocal events_left, renamer
        if event in FILE_EVENTS and folder in str(arguments[0]):
            events_left -= 1
            if events_left == 0 or renamer is threading.current_thread():
                os.kill(os.getpid(), signal.SIGKILL)
            if is_armed and event == "os.rename":
                renamer = threading.current_thread()

    signal.signal(signal.SIGUSR1, arm)
    sys.addaudithook(watch)


if __name__ == "__main__":
    count = int(sys.argv.pop(1))
    doom(sys.argv[2], count)
    main()
