import os
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from fishladder_engine.arch import Arch
from fishladder_trainer.devices import cuda_problem, device_named
from fishladder_trainer.settings import TrainSettings
from fishladder_trainer.training import train
from training_data import FAMILY, assert_agrees_with_cpu, shard

needs_extra = pytest.mark.skipif(not find_spec("numba_cuda"), reason="no `cuda` extra")
needs_gpu = pytest.mark.skipif(bool(cuda_problem()), reason=f"needs a GPU: {cuda_problem()}")
SETTINGS = TrainSettings(Arch.parse("piece-64"), epochs=6, batch_size=1024, validation_share=0.1)


def shards():
    return [shard(number) for number in range(12)]


def train_command(tmp_path, prelude="", **environment):
    """Run `train --device cuda` over an earlier net, which must survive. Returns its one line."""
    (tmp_path / "a.parquet").write_bytes(shard())
    (tmp_path / "a.net").write_bytes(b"an earlier net")
    command = [sys.executable, "-c", f"{prelude}\nfrom fishladder_services.cli import main; main()"]
    command += ["train", "a.parquet", "--arch", "halfkp-1024", "--out", "a.net", "--device", "cuda"]
    result = subprocess.run(
        command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert (tmp_path / "a.net").read_bytes() == b"an earlier net"
    (line,) = result.stderr.splitlines()
    return line


@needs_extra
@pytest.mark.parametrize("arch", ["piece-96+buckets2", "king4-32-16-32+buckets3+wdl", "halfkp-32"])
def test_simulated_kernels_agree_with_the_cpu(arch):
    script = Path(__file__).parents[1] / "cuda_simulation.py"
    result = subprocess.run([sys.executable, script, arch], capture_output=True, text=True)
    assert result.stdout == "agrees\n", result.stderr


@needs_extra
@pytest.mark.parametrize("arch", ["piece-256", "king16-288+buckets8+wdl", "halfkp-256-32-32"])
def test_kernels_compile_for_sm_90_in_single_precision(arch):
    from cuda_signatures import compile_kernels

    for name, ptx in compile_kernels(Arch.parse(arch)):
        assert ".target sm_90" in ptx
        assert ".f64" not in ptx, name
        assert "atom.global.add.f32" not in ptx, name  # Its order would change the result.


@needs_extra
def test_no_gpu_is_one_line(tmp_path):
    line = train_command(tmp_path, CUDA_VISIBLE_DEVICES="")
    assert line.endswith(("there is no GPU", "there is no NVIDIA driver"))


def test_no_extra_is_one_line(tmp_path):
    line = train_command(tmp_path, "import sys; sys.modules['numba_cuda'] = None")
    assert "`cuda` extra is not installed" in line


@needs_gpu
@pytest.mark.parametrize("spare_mb", [50, 900])
def test_too_little_memory_is_one_line(tmp_path, spare_mb):
    from numba import cuda

    context = cuda.current_context()
    hog = cuda.device_array(context.get_memory_info().free - spare_mb * 2**20, "u1")
    try:
        assert "too little free memory" in train_command(tmp_path)
    finally:
        del hog
        context.deallocations.clear()


@needs_gpu
@pytest.mark.parametrize("arch", [*map(Arch.parse, [*FAMILY, "piece-1024-32+wdl"])], ids=str)
def test_kernels_agree_with_the_cpu(arch):
    assert_agrees_with_cpu(device_named("cuda"), arch, batch=2304, count=2200)


@needs_gpu
@pytest.mark.parametrize("arch", ["piece-64", "king4-64-16+buckets2+wdl"])
def test_training_repeats_exactly_and_matches_the_cpu(arch):
    settings = replace(SETTINGS, arch=Arch.parse(arch))
    first, again = (train(shards(), settings, device="cuda") for _ in range(2))
    assert first.checkpoint == again.checkpoint
    on_cpu = train(shards(), settings)
    assert first.positions == on_cpu.positions
    assert first.validation_losses[-1] == pytest.approx(on_cpu.validation_losses[-1], rel=0.01)


@needs_gpu
def test_streaming_gives_the_net_that_keeping_everything_does(monkeypatch):
    settings = replace(SETTINGS, memory_mb=2)
    kept = train(shards(), settings, device="cuda")
    monkeypatch.setattr("fishladder_trainer.cuda.device.free_bytes", lambda: 0)
    assert train(shards(), settings, device="cuda").checkpoint == kept.checkpoint
