from types import SimpleNamespace

import pytest

from fishladder_engine.errors import FishladderError
from fishladder_services.loop.device import DeviceChooser, Placement
from fishladder_services.settings.model import Train


def chooser(gpus, problem, events):
    """A cluster of 12 cores, 4 to a node, whose GPU tasks answer `problem`."""

    def submit(function, gpus):
        assert (function.__name__, gpus) == ("cuda_problem", 1)
        return SimpleNamespace(result=lambda: problem)

    pool = SimpleNamespace(gpus=gpus, workers=12, largest_node=4, nodes=[], submit=submit)
    return DeviceChooser(SimpleNamespace(pool=pool, monitor=SimpleNamespace(event=events.append)))


@pytest.mark.parametrize(
    ("device", "gpus", "problem", "placement", "event"),
    [
        ("auto", 1, None, Placement("cuda"), "on a GPU"),
        ("auto", 0, None, Placement("cpu", 4), "has no GPU"),
        ("auto", 1, "no driver", Placement("cpu", 4), "no driver"),
        ("cpu", 1, None, Placement("cpu", 4), "train.device is cpu"),
    ],
)
def test_the_choice_is_told_once(device, gpus, problem, placement, event):
    events = []
    devices = chooser(gpus, problem, events)
    assert [devices.choose(Train(device=device)) for _ in range(2)] == [placement] * 2
    assert len(events) == 1
    assert event in events[0]


def test_cuda_never_falls_back():
    with pytest.raises(FishladderError, match="no driver"):
        chooser(1, "no driver", []).choose(Train(device="cuda"))


def test_a_gpu_that_leaves_is_waited_for():
    devices = chooser(1, None, [])
    assert devices.choose(Train()) == Placement("cuda")
    devices._run.pool.gpus = 0
    assert devices.choose(Train()) == Placement("cuda")
    assert devices.choose(Train(device="cpu")) == Placement("cpu", 4)
