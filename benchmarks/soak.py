"""Memory over 500 small generations: the coordinator's, and that of all the run's processes.

uv run python benchmarks/soak.py [--generations 500]
"""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from fishladder_process import family_memory, started
from fishladder_storage.records import Generation
from fishladder_storage.run_folder import RunFolder

SMALL = (
    "start=random selfplay.nodes=25 selfplay.min_positions=2000 selfplay.max_positions=2000 "
    "selfplay.min_unit_positions=500 train.arch=piece-32 train.max_window_positions=20000 "
    "train.batch_size=512 gate.nodes=50 gate.bounds=0,150 gate.max_pairs=16 gate.stored_pairs=2 "
    "rating.nodes=50 rating.pairs=4 rating.anchor_pairs=2"
)
PARTS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=500)
    count = parser.parse_args().generations
    options = [f"--set={each}" for each in SMALL.split()] + [f"--generations={count}"]
    samples = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        folder = RunFolder(Path(scratch, "run"))
        with (
            started("run", folder.root, *options, "--workers=2") as (run, _),
            folder.ledger() as ledger,
        ):
            while run.poll() is None:
                with suppress(psutil.Error):
                    memory = run.memory_info().rss, family_memory(run), run.num_fds()
                    if 0 < (made := ledger.next_key(Generation) - 1) < count:
                        samples[made * PARTS // count].append(memory)
                time.sleep(1)
            assert (run.returncode, ledger.next_key(Generation) - 1) == (0, count)
            promoted = ledger.scalar(
                "SELECT count(*) - 1 FROM generations WHERE verdict = 'promoted'"
            )
    print(f"{count} generations, {promoted} promoted. Medians:")
    for part, found in samples.items():
        own, everyone, files = map(statistics.median, zip(*found, strict=True))
        print(
            f"up to generation {(part + 1) * count // PARTS}: coordinator {own / 1e6:.0f} MB (RSS) "
            f"and {files:.0f} open files, all processes {everyone / 1e6:.0f} MB (PSS)"
        )


if __name__ == "__main__":
    main()
