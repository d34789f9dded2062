"""The engine in fresh processes: from its cache, for other CPUs, and with bounds checked."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from fishladder_engine.toolkit import jit

WORKOUT = """
import itertools
from chess_samples import random_player
from fishladder_engine.bench import bench, signature
from fishladder_engine.games import selfplay_games

print(signature())
for arch in ("piece-96", "king4-64+buckets8", "halfkp-160-32-16"):
    games = selfplay_games(random_player(arch), "seed", 200, chess960=True)
    print(bench(random_player(arch), 8)[0], [g.scores.tolist() for g in itertools.islice(games, 8)])
"""


FOR_ARM = """
from llvmlite import binding
from fishladder_engine.compiled.game import play_out

binding.initialize_all_targets()
binding.initialize_all_asmprinters()
machine = binding.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
module = binding.parse_assembly(play_out.inspect_llvm(play_out.signatures[0]))
module.triple, module.data_layout = machine.triple, str(machine.target_data)
print(machine.emit_assembly(module))
"""


def workout(then="", **environment):
    environment = os.environ | environment | {"PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-c", WORKOUT + then]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@pytest.fixture(scope="module")
def native():
    return workout()


def test_a_new_process_loads_the_cache(native):
    again = workout()
    assert again.stdout == native.stdout
    assert again.stderr == ""


@pytest.mark.skipif("+avx512f" not in jit.cpu()[2], reason="this CPU has nothing beyond AVX2")
def test_an_avx2_cpu_plays_the_same(native, tmp_path):
    cpu = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2"}
    assert workout(FISHLADDER_CACHE_DIR=str(tmp_path), **cpu).stdout == native.stdout


def test_generic_code_plays_the_same_with_bounds_checked_and_compiles_for_arm(native, tmp_path):
    cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_BOUNDSCHECK": "1"}
    other = workout(FOR_ARM, FISHLADDER_CACHE_DIR=str(tmp_path), **cpu)
    assert other.stdout.startswith(native.stdout)
    assert "smull" in other.stdout  # NEON's widening multiply.
    assert other.stderr.count("Compiling the engine") == 1
    assert any(tmp_path.rglob("*.nbc"))


def test_any_edit_to_the_sources_moves_the_cache(tmp_path, monkeypatch):
    (tmp_path / "edited" / "deep").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "edited", __import__("edited"))
    folders = set()
    for text in ("LIMIT = 1", "LIMIT = 2", "LIMIT = 1"):
        (tmp_path / "edited" / "deep" / "callee.py").write_text(text)
        folders.add(jit.cache_folder.__wrapped__("edited"))
    assert len(folders) == 2
