"""The loop itself: which step comes next, and how a call of `run` begins and ends."""

import logging
import logging.handlers
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from fishladder_services.loop.gating import gate
from fishladder_services.loop.learning import Learner
from fishladder_services.loop.monitor import Interrupted, Monitor, Stopped, expire_stop_orders
from fishladder_services.loop.orders import admit_submitted_net, obey_settings_and_rollbacks
from fishladder_services.loop.rating import rate, unfinished_rating_matches
from fishladder_services.loop.run import Run
from fishladder_services.loop.upkeep import Upkeep
from fishladder_services.terminal import log, progress
from fishladder_storage.files import DiskFull, is_disk_full
from fishladder_storage.ledger import LedgerError
from fishladder_storage.records import Generation
from fishladder_storage.run_folder import RunFolder
from fishladder_workers.pool import Pool

_LOG_BYTES, _OLD_LOGS = 5_000_000, 2


@dataclass(frozen=True)
class Call:
    """What belongs to one call of `run`, and is not stored."""

    workers: int | None
    ray_address: str | None
    generations: int | None
    deadline: float  # On the monotonic clock.


def coordinate(folder: RunFolder, call: Call) -> None:
    """Work on the run in `folder`, whose lock we hold, until something ends this call."""
    with folder.ledger(writable=True) as ledger, _log_file(folder), progress() as report:
        expire_stop_orders(ledger)
        monitor = Monitor(folder, ledger, report, call.deadline)
        try:
            with _stop_on_signals(monitor):
                monitor.wait_for("loading the engine, which is compiled on its first use")
                from fishladder_engine.bench import signature

                engine = signature()
                monitor.wait_for("starting Ray")
                with Pool(call.workers, call.ray_address, monitor.beat, monitor.event) as pool:
                    monitor.pool = pool
                    monitor.event(f"Started with {pool.workers} workers")
                    _loop(Run(folder, ledger, pool, monitor, engine), call.generations)
        except (Stopped, KeyboardInterrupt) as stop:
            reason = monitor.stop_reason or str(stop)
            with suppress(DiskFull):
                monitor.end("stopped", reason)
            log.info("Stopped: %s. `fishladder run %s` goes on from here.", reason, folder.root)
        except Exception as error:
            with suppress(LedgerError, DiskFull):
                monitor.end("failed", str(error) or type(error).__name__)
            raise


def _loop(run: Run, generations: int | None) -> None:
    learner = Learner(run)
    with Upkeep(run) as upkeep:
        while True:
            with suppress(Interrupted), _outlasting_a_full_disk(run.monitor):
                run.monitor.wait_for_room()
                obey_settings_and_rollbacks(run)
                run.monitor.min_free_bytes = run.settings().storage.min_free_mb * 1_000_000
                upkeep.keep_to_budget()
                run.monitor.beat()
                upkeep.reopen_damaged_units()
                _step(run, learner, upkeep, generations)


@contextmanager
def _outlasting_a_full_disk(monitor: Monitor) -> Iterator[None]:
    """The step is dropped, and begins again from what the ledger holds."""
    try:
        yield
    except (DiskFull, OSError) as error:
        if not is_disk_full(error):
            raise
        monitor.note_full_disk()


def _step(run: Run, learner: Learner, upkeep: Upkeep, generations: int | None) -> None:
    latest = run.ledger.generation(run.ledger.next_key(Generation) - 1)
    if matches := unfinished_rating_matches(run.ledger):
        rate(run, matches)
    elif latest.verdict == "pending":
        # So that a run which ends at a verdict holds the same shards, however it got there.
        learner.finish_selfplay()
        gate(run, latest)
    elif generations is not None and latest.number >= generations:
        upkeep.mend_all_damage()
        raise Stopped(f"it has {latest.number} verdict{'s' * (latest.number != 1)}")
    elif not admit_submitted_net(run):
        learner.make_candidate()


@contextmanager
def _stop_on_signals(monitor: Monitor) -> Iterator[None]:
    """Once the loop runs, a signal waits for its heartbeat. None cuts the clean-up short."""

    def stop(number: int, frame: object) -> None:
        is_first = monitor.stop_reason is None
        monitor.stop_reason = f"it received {signal.Signals(number).name}"
        if is_first and monitor.pool is None:
            raise KeyboardInterrupt

    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # As it is under nohup.
        signals.append(signal.SIGHUP)
    before = {number: signal.signal(number, stop) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _log_file(folder: RunFolder) -> Iterator[None]:
    folder.log.parent.mkdir(exist_ok=True)
    handler = logging.handlers.RotatingFileHandler(folder.log, "a", _LOG_BYTES, _OLD_LOGS, "utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        with suppress(OSError):  # On a full disk.
            handler.close()
