"""`tune`: fitting the classic evaluation."""

from pathlib import Path
from typing import Annotated

import typer

from fishladder_services.commands.options import Data, Json
from fishladder_services.commands.outputs import check_outputs
from fishladder_services.terminal import print_result, progress

_BATCH_SIZE, _LEARNING_RATE = 1024, 0.005


def tune(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The weights, which are a PLAYER.")],
    epochs: Annotated[float, typer.Option(help="Passes over the data.")] = 6,
    td_lambda: Annotated[
        float, typer.Option(help="The weight of later scores and the result, against the score.")
    ] = 0.9,
    result_weight: Annotated[
        float, typer.Option(help="The share of the bare result in the target.")
    ] = 0,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the shuffle.")] = 0,
    as_json: Json = False,
) -> None:
    """Fit the classic evaluation to games, by the Texel method."""
    from fishladder_storage.files import write_atomically
    from fishladder_storage.shards import find_shards
    from fishladder_trainer.settings import NO_ARCH, TrainSettings

    settings = TrainSettings(
        NO_ARCH, epochs, _LEARNING_RATE, _BATCH_SIZE, td_lambda, result_weight, seed=seed
    )
    shards = find_shards(data)
    check_outputs([out], shards)
    from fishladder_trainer import tuning

    with progress() as report:
        tuned = tuning.tune(
            shards, settings, lambda now: report(now.share_done, 1, f"loss {now.loss:.5f}")
        )
    write_atomically(out, tuned.weights)
    loss = tuned.validation_loss
    values = {"positions": tuned.positions, "cpu_seconds": tuned.cpu_seconds}
    text = f"{out}: {tuned.positions:,} positions in {tuned.cpu_seconds:.1f} CPU-seconds"
    text += "" if loss is None else f", validation loss {loss:.5f}"
    print_result(as_json, {**values, "validation_loss": loss}, text)
