"""`verify` and `prune`."""

import re
from dataclasses import asdict
from typing import Annotated

import typer

from fishladder_engine.errors import FishladderError, InputError
from fishladder_services.commands.options import Json, RayAddress, Workers
from fishladder_services.commands.run import Folder
from fishladder_services.status_text import size
from fishladder_services.terminal import print_result, progress

_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]+)?) ?(?:([kmgt])(i?))?b")
_FEWEST_UNITS_FOR_RAY = 4


def verify(
    directory: Folder,
    replay: Annotated[
        int, typer.Option(min=0, metavar="N", help="Also play N units again, and compare.")
    ] = 0,
    workers: Workers = None,
    ray_address: RayAddress = None,
    as_json: Json = False,
) -> None:
    """Check every stored file against the ledger. Changes nothing."""
    from fishladder_services import audit
    from fishladder_services.loop.request import check_config_is_unedited
    from fishladder_services.replay import Replay, replay_units
    from fishladder_storage.run_folder import RunFolder
    from fishladder_workers.pool import Pool

    folder, shards = RunFolder(directory), 0
    with folder.ledger() as ledger:
        found: list[audit.Finding | None] = [*audit.check_ledger(ledger)]
        try:
            check_config_is_unedited(folder, ledger)
        except (InputError, OSError) as error:
            found.append(audit.finding(folder, folder.config, f"cannot be used: {error}"))
        weights = audit.weight_files(folder, ledger)
        found += [audit.check_weights(folder, ledger, path) for path in weights]
        first, end = ledger.first_kept_unit(), ledger.scalar("SELECT max(number) FROM units")
        with progress() as report:
            for unit in audit.stored_units(ledger):
                shards += 1
                found += filter(None, [audit.check_shard(folder, ledger, unit)])
                report(unit.number - first, max(end or 0, unit.number) - first, "checking shards")
        found += [*audit.unreplaced_shards(folder, ledger), *audit.stray_shards(folder, ledger)]
        needs_ray = ray_address or (workers != 1 and min(replay, shards) >= _FEWEST_UNITS_FOR_RAY)
        pool = Pool(workers, ray_address) if needs_ray else None
        again = replay_units(folder, ledger, replay, pool) if replay else Replay()

    problems = [*filter(None, found), *again.problems]
    lines = [f"{each.path} {each.problem}" for each in problems]
    lines.append(f"Checked the ledger, {shards:,} shards and {len(weights):,} files of weights.")
    if replay:
        same = len(again.replayed) - len(again.problems)
        lines.append(f"Replayed {len(again.replayed):,} units: {same:,} gave the same rows.")
    lines += [
        f"{other.units:,} units, from {other.first_unit} to {other.last_unit}, are of another "
        f"engine and cannot be replayed: its signature is {other.signature}, and this one's "
        f"{again.signature}."
        for other in again.other_engines
    ]
    counts = {"ok": not problems, "shards": shards, "weights": len(weights)}
    values = counts | asdict(again) | {"problems": [asdict(each) for each in problems]}
    print_result(as_json, values, "\n".join(lines))
    if problems:
        raise FishladderError(
            f"{len(problems):,} of the checks failed. `fishladder run {directory}` plays damaged "
            "shards again; restore any other file from a backup"
        )


def prune(
    directory: Folder,
    keep: Annotated[str, typer.Option(metavar="20GB", help="The most that shards may take.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    as_json: Json = False,
) -> None:
    """Delete, for good, the oldest shards that no later window needs."""
    budget = _bytes(keep)
    from fishladder_services import retention
    from fishladder_storage.run_folder import RunFolder

    folder = RunFolder(directory)
    with folder.ledger(writable=not dry_run) as ledger:
        if dry_run:
            plan = retention.plan_pruning(ledger, budget)
        else:
            plan = retention.prune(folder, ledger, budget)
    text = (
        f"{'Would delete' if dry_run else 'Deleted'} {plan.deleted_shards:,} shards "
        f"({size(plan.deleted_bytes)}), which leaves {size(plan.kept_bytes)}."
    )
    if plan.kept_bytes > budget:
        text += " Later windows need all of that: lower train.max_window_positions to drop more."
    print_result(as_json, asdict(plan) | {"dry_run": dry_run}, text)


def _bytes(text: str) -> int:
    if text.strip() == "0":
        return 0
    if not (parts := _SIZE.fullmatch(text.strip().lower())):
        raise InputError(f"--keep {text!r} is not a size: write 500MB, 20GB or 1.5TiB")
    power = " kmgt".index(parts[2] or " ")
    return min(int(float(parts[1]) * (1024 if parts[3] else 1000) ** power), 2**62)
