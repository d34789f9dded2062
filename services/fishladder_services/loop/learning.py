"""A round up to its candidate: self-play, then training, overlapped with the next round's play."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from fishladder_engine.arch import Arch
from fishladder_engine.errors import FishladderError
from fishladder_services.loop.device import DeviceChooser, Placement
from fishladder_services.loop.orders import new_candidate
from fishladder_services.loop.run import Run
from fishladder_services.loop.selfplay import (
    plan_round,
    play_units,
    reopen_damaged_units,
    unplayed_units,
    watch_for_late_units,
)
from fishladder_services.loop.trainer_host import DamagedShards, TrainerHost
from fishladder_services.loop.window import Window, window_of
from fishladder_services.settings.schedule import derived_seed
from fishladder_storage.files import is_disk_full, sha256
from fishladder_storage.records import Generation, Training, Unit
from fishladder_storage.run_folder import read_verified
from fishladder_trainer.settings import Diverged, Trained, TrainSettings
from fishladder_workers.jobs import JobLost

_MOST_FAILURES_IN_A_ROW = 3
# A generous guess at the trainer's time. A sample takes about one row of weights for each piece.
_COMPILE_SECONDS, _SLOW_SECONDS_A_WEIGHT = 15, 2e-8


@dataclass(frozen=True)
class _Lesson:
    round: int
    window: Window
    settings: TrainSettings
    placement: Placement

    @property
    def samples(self) -> float:
        return self.window.positions * self.settings.epochs


class Learner:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._devices = DeviceChooser(run)
        self._host = TrainerHost(run)
        watch_for_late_units(run.pool)
        self._failures_in_a_row = 0

    def make_candidate(self) -> None:
        run = self._run
        number = run.ledger.fact("round")
        plan_round(run, number)
        placement = self._devices.choose(run.settings().train)
        units = unplayed_units(run)
        with closing(play_units(run, units)) as played:
            needed = sum(unit.round <= number for unit in units)
            self._follow_selfplay(number, islice(played, needed))
            window = window_of(run.ledger, number, run.settings().train)
            try:
                self._train(number, window, placement, meanwhile=played)
            except JobLost as error:
                self._host.note_loss(error)
                return
            except (DamagedShards, OSError) as error:
                if is_disk_full(error):
                    raise
                if not reopen_damaged_units(run, window.units):
                    self._host.note_loss(error)
                return
            self._follow_selfplay(number + 1, played)

    def finish_selfplay(self) -> None:
        with closing(play_units(self._run, unplayed_units(self._run))) as played:
            self._follow_selfplay(self._run.ledger.fact("round"), played)

    def _follow_selfplay(self, number: int, played: Iterator[Unit]) -> None:
        ledger, monitor = self._run.ledger, self._run.monitor
        planned, done = ledger.query(
            "SELECT total(positions), total(iif(sha256 IS NULL, 0, positions)) "
            "FROM units WHERE round = ?",
            number,
        )[0]
        if done < planned:
            task = f"playing {planned:,.0f} positions for round {number}"
            monitor.begin("selfplay", task, done / planned)
        for unit in played:
            if unit.round == number:
                done += unit.positions
                monitor.advance(done / planned)

    def _train(
        self, number: int, window: Window, placement: Placement, meanwhile: Iterator[Unit]
    ) -> None:
        run, settings = self._run, self._run.settings()
        train, arch = settings.train, Arch.parse(settings.train.arch)
        weights = _starting_weights(run)
        recipe = TrainSettings(
            arch=arch,
            epochs=window.epochs(train),
            learning_rate=train.learning_rate if weights else train.first_learning_rate,
            batch_size=train.batch_size,
            td_lambda=train.td_lambda,
            result_weight=train.result_weight,
            weight_decay=train.weight_decay,
            seed=derived_seed(settings.seed, "training", number),
            memory_mb=train.memory_mb,
        )
        lesson = _Lesson(number, window, recipe, placement)
        seconds = _COMPILE_SECONDS + lesson.samples * arch.width * _SLOW_SECONDS_A_WEIGHT
        job = self._host.submit(_fit, window.units, recipe, weights, on=placement, seconds=seconds)
        started, pace = time.monotonic(), run.ledger.fact("training_seconds_a_sample")
        run.monitor.begin(
            "training",
            f"training {arch} on {window.positions:,} positions",
            seconds=pace and pace * lesson.samples,
        )
        try:
            while not job.done() and next(meanwhile, None):
                pass
            trained = job.result()
        except Diverged as error:
            self._record_failure(lesson, error)
        else:
            self._failures_in_a_row = 0
            self._host.note_success()
            _record_candidate(run, lesson, trained, time.monotonic() - started)
        finally:
            run.pool.cancel(job)

    def _record_failure(self, lesson: _Lesson, error: Diverged) -> None:
        """The data stays, and the next round goes on from the weights before this one."""
        run = self._run
        with run.ledger.transaction():
            failed = _close_round(run, lesson, digest=None)
            run.ledger.save(replace(failed, verdict="rejected", note=str(error)))
            run.monitor.event(f"Generation {failed.number} rejected: {error}", "warning")
        self._failures_in_a_row += 1
        if self._failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
            raise FishladderError(f"training failed {_MOST_FAILURES_IN_A_ROW} times: {error}")


def _fit(
    shards: list[Path], recipe: TrainSettings, weights: bytes | None, on: Placement
) -> Trained:
    """Runs on a worker."""
    from fishladder_trainer.training import train

    return train(shards, recipe, weights, device=on.device, threads=on.threads)


def _starting_weights(run: Run) -> bytes | None:
    """The trainer's own last weights, promoted or not, unless an operator chose a net since."""
    weights = run.ledger.fact("weights")
    if "checkpoint" in weights:
        return read_verified(run.folder.checkpoint(weights["checkpoint"]))
    chosen = run.player(weights["generation"])
    return chosen.data if chosen.arch else None


def _record_candidate(run: Run, lesson: _Lesson, trained: Trained, seconds: float) -> None:
    ledger, window, checkpoint = run.ledger, lesson.window, sha256(trained.checkpoint)
    digest = run.folder.store_net(trained.net)
    run.folder.store(run.folder.checkpoint(checkpoint), trained.checkpoint)
    with ledger.transaction():
        candidate = _close_round(run, lesson, digest)
        training = Training(
            generation=candidate.number,
            round=lesson.round,
            first_unit=window.units[0].number,
            last_unit=window.units[-1].number,
            window_positions=window.positions,
            epochs=lesson.settings.epochs,
            learning_rate=lesson.settings.learning_rate,
            cpu_seconds=trained.cpu_seconds,
            training_losses=list(trained.training_losses),
            validation_losses=list(trained.validation_losses),
        )
        ledger.save(candidate, training)
        ledger.set_fact("weights", {"checkpoint": checkpoint})
        ledger.set_fact("training_seconds_a_sample", seconds / lesson.samples)
        ledger.add_to_facts(training_cpu_seconds=trained.cpu_seconds)
        run.monitor.event(
            f"Generation {candidate.number} trained: {candidate.arch}, "
            f"{training.epochs:.1f} epochs of {window.positions:,} positions"
        )
    run.folder.keep_only_checkpoint(checkpoint)


def _close_round(run: Run, lesson: _Lesson, digest: str | None) -> Generation:
    run.ledger.set_fact("round", lesson.round + 1)
    run.ledger.set_fact("trained_positions", lesson.window.all_positions)
    candidate = new_candidate(run.ledger, str(lesson.settings.arch), digest)
    return replace(candidate, device=lesson.placement.device)
