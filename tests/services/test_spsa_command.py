import json
from dataclasses import asdict

import pytest

from fishladder_engine.margins import Margins
from fishladder_services.players import resolve_own_player


def test_named_margins_move_alike_on_any_number_of_workers(run):
    start = "classic,reverse_futility=0,reduction_base=2000"
    command = f"spsa {start} --games 262 --nodes 150 --margin Reduction_Base --margin futility"
    one, two = (json.loads(run(f"{command} --json --workers {n}").out) for n in (1, 2))
    assert one == two
    assert one["games"] == 262
    assert one["margins"].keys() == {"reduction_base", "futility"}
    assert one["margins"] != {"reduction_base": 2000, "futility": Margins.futility}
    margins = dict(resolve_own_player(one["player"]).margins)
    assert margins == {"reverse_futility": 0} | one["margins"]


def test_a_player_can_name_every_margin():
    margins = asdict(Margins())
    text = "material" + "".join(f",{name}={value}" for name, value in margins.items())
    assert dict(resolve_own_player(text).margins) == margins


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("material --games 3 --nodes 100", "even number"),
        ("material --games 2", "exactly one of"),
        ("material --games 2 --nodes 100 --margin luck", "not a search margin"),
        ("uci:sh --games 2 --nodes 100", "outside engine"),
    ],
)
def test_wrong_input_is_named(run, arguments, cause):
    assert cause in run(f"spsa {arguments}", status=2).err
