"""`train`: fit a net to shards, without a run."""

import os
from pathlib import Path
from typing import Annotated

import typer

from fishladder_engine.arch import Arch
from fishladder_services.commands.options import Json
from fishladder_services.commands.outputs import check_outputs
from fishladder_services.terminal import log, print_result, progress
from fishladder_trainer.settings import Epoch, Progress, TrainSettings


def train(
    data: Annotated[list[Path], typer.Argument(help="Shards, folders of them, or runs.")],
    arch: Annotated[str, typer.Option("--arch", metavar="ARCH", help="Such as piece-64.")],
    out: Annotated[Path, typer.Option(metavar="NET", help="The net file to write.")],
    epochs: Annotated[float, typer.Option(help="Passes over the data.")] = TrainSettings.epochs,
    threads: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Default: one for each core.")
    ] = None,
    device: Annotated[str, typer.Option(metavar="cpu|cuda")] = "cpu",
    start: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Go on from this net or checkpoint.")
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the float weights here, each epoch.")
    ] = None,
    learning_rate: float = TrainSettings.learning_rate,
    weight_decay: float = TrainSettings.weight_decay,
    batch_size: int = TrainSettings.batch_size,
    td_lambda: Annotated[
        float, typer.Option(help="The weight of later scores and the result, against the score.")
    ] = TrainSettings.td_lambda,
    result_weight: Annotated[
        float, typer.Option(help="The share of the bare result in the target.")
    ] = TrainSettings.result_weight,
    memory_mb: Annotated[
        int, typer.Option(help="For positions. More data than fits is streamed.")
    ] = TrainSettings.memory_mb,
    seed: int = TrainSettings.seed,
    as_json: Json = False,
) -> None:
    """Fit a net to self-play shards."""
    from fishladder_storage.files import write_atomically
    from fishladder_storage.shards import find_shards
    from fishladder_trainer.devices import device_named

    settings = TrainSettings(
        Arch.parse(arch),
        epochs=epochs,
        learning_rate=learning_rate,
        weight_decay=weight_decay,
        batch_size=batch_size,
        td_lambda=td_lambda,
        result_weight=result_weight,
        memory_mb=memory_mb,
        seed=seed,
    )
    shards = find_shards(data)
    check_outputs([path for path in (out, checkpoint) if path], shards)
    first_weights = start.read_bytes() if start else None
    device_named(device)
    from fishladder_trainer import training

    with progress() as show:

        def report(now: Progress) -> None:
            show(now.share_done, 1, f"training: {now.positions:,} positions, loss {now.loss:.5f}")

        def end_epoch(epoch: Epoch) -> None:
            held_out = (
                f", validation loss {epoch.validation_loss:.6f}" if epoch.validation_loss else ""
            )
            log.info("epoch %d: training loss %.6f%s", epoch.number, epoch.training_loss, held_out)
            if checkpoint:
                write_atomically(checkpoint, epoch.checkpoint())

        threads = threads or len(os.sched_getaffinity(0))
        trained = training.train(
            shards, settings, first_weights, device, threads, report, end_epoch
        )
    write_atomically(out, trained.net)
    values = {
        "positions": trained.positions,
        "cpu_seconds": trained.cpu_seconds,
        "validation_loss": trained.validation_losses[-1] if trained.validation_losses else None,
        "training_losses": trained.training_losses,
        "validation_losses": trained.validation_losses,
    }
    print_result(as_json, values, f"{out}: {settings.arch}, from {trained.positions:,} positions")
