import re
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fishladder_engine.arch import Arch
from fishladder_engine.errors import InputError
from fishladder_services.settings.manual import settings_manual
from fishladder_services.settings.model import FIELDS, STEERABLE_OVER_HTTP, Preset, Selfplay
from fishladder_services.settings.plateau import plateau_changes, with_stage
from fishladder_services.settings.resolve import (
    changed_settings,
    config_text,
    new_settings,
    parse_assignments,
    read_config,
)
from fishladder_services.settings.schedule import cut_into_units, round_positions, settings_at

STAGED = {
    "gate.nodes": 1,
    "schedule": [
        {"from_positions": 100, "gate": {"nodes": 2}, "selfplay.nodes": 7},
        {"from_positions": 200, "gate.nodes": 3},
    ],
}


def test_stages_add_up_as_the_run_grows():
    staged = new_settings(STAGED, {})
    assert [settings_at(staged, at).gate.nodes for at in (0, 99, 100, 200)] == [1, 1, 2, 3]
    assert settings_at(staged, 200).selfplay.nodes == 7


def test_a_named_setting_overrules_the_schedule():
    late = settings_at(changed_settings(new_settings(STAGED, {}), {"gate.nodes": 9}), 10**9)
    assert (late.gate.nodes, late.selfplay.nodes) == (9, 7)


@pytest.mark.parametrize(
    "config", [*({"preset": p} for p in get_args(Preset)), STAGED, {"schedule": []}]
)
@pytest.mark.parametrize("saved_as", [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_runs_config_gives_the_same_settings_again(tmp_path, config, saved_as):
    original = new_settings(config, {"seed": 5, "rating.anchors": 'uci:"my engine",Hash=8'})
    path = tmp_path / "config.toml"
    path.write_text(config_text(original), encoding=saved_as[0], newline=saved_as[1])
    again = new_settings(read_config(path), {})
    assert config_text(again) == config_text(original)
    for positions in (0, 150, 10**7, 10**12):
        assert settings_at(again, positions) == settings_at(original, positions)


def test_values_are_typed_as_people_type_them():
    words = ["train.arch=Piece-128", "gate.bounds=0,20", " selfplay.min_positions = 1e6"]
    typed = new_settings({}, parse_assignments(words))
    assert (typed.train.arch, typed.gate.bounds) == ("piece-128", (0, 20))
    assert typed.selfplay.min_positions == 1_000_000


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("selfplay.node=5", "did you mean selfplay.nodes"),
        ("arch=piece-64", "did you mean train.arch"),
        ("selfplay.nodes", "not KEY=VALUE"),
        ("selfplay.nodes=0", "selfplay.nodes = 0"),
        ("selfplay.nodes=true", "selfplay.nodes = True"),
        ("train.learning_rate=nan", "train.learning_rate"),
        ("train.arch=piece-65", "multiple of 32"),
        ("gate.bounds=-5,5", "below 0"),
        ("gate.bounds=0,500", "200"),
        ("preset=fast", "no preset 'fast'"),
        ("format=2", "format = 2"),
        ("schedule=[{from_positions=5},{from_positions=5}]", "later than"),
        ("schedule=[{from_positions=5,gate.nodes=0}]", "gate.nodes = 0"),
        ("schedule=[{from_positions=5,seed=2}]", "cannot change seed"),
    ],
)
def test_bad_settings_name_their_cause(word, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        new_settings({}, parse_assignments([word]))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(list(FIELDS)), JSON)
def test_any_value_is_taken_or_refused_in_words(key, value):
    try:
        changed = changed_settings(new_settings({}, {}), {key: value})
    except InputError as error:
        assert str(error)
    else:
        assert config_text(changed)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 10**8), st.integers(1, 2000))
def test_units_hold_exactly_their_round(positions, units):
    selfplay = Selfplay(units=units)
    sizes = cut_into_units(selfplay, positions, positions)
    assert sum(sizes) == positions
    assert min(positions, selfplay.min_unit_positions) <= min(sizes)
    assert max(sizes) <= selfplay.max_unit_positions


@pytest.mark.parametrize("preset", get_args(Preset))
def test_past_the_first_few_a_round_is_a_seventh_of_the_work(preset):
    scheduled, total = new_settings({"preset": preset}, {}), 0
    for number in range(1, 80):
        size = round_positions(settings_at(scheduled, total).selfplay, total)
        is_young = total < 6_000_000  # About three minutes on two cores.
        assert number <= 10 or size <= total / (5 if is_young else 7)
        total += size


@pytest.mark.parametrize("preset", get_args(Preset))
def test_plateaus_deepen_the_games_and_never_loosen_the_gate(preset):
    adapted, steps = new_settings({"preset": preset}, {"gate.bounds": [2, 40]}), 0
    staged = {key for stage in adapted.schedule for key in stage.changes}
    while changes := plateau_changes(adapted, 10**10 + steps):
        assert changes.keys() <= staged
        adapted, steps = with_stage(adapted, 10**10 + steps, changes), steps + 1
        assert steps < 20
    assert steps > 3
    assert settings_at(adapted, 10**11).gate.bounds == (2, 40)
    assert settings_at(adapted, 10**9) == settings_at(
        new_settings({"preset": preset}, {"gate.bounds": [2, 40]}), 10**9
    )


def test_an_adapted_setting_holds_until_a_later_stage_sets_it():
    standard = new_settings({}, {})
    adapted = with_stage(standard, 3_000_000, plateau_changes(standard, 3_000_000))
    before, during, after = (settings_at(adapted, at * 10**6) for at in (2.5, 20, 600))
    assert during.selfplay.nodes == 2 * before.selfplay.nodes
    assert settings_at(adapted, 3_000_000).gate.bounds == (0, 30)
    assert after == settings_at(standard, 600_000_000)


def test_a_trained_start_joins_the_schedule_late():
    standard, arch = new_settings({}, {}), Arch.parse("king1-128")
    joined = new_settings({}, {"gate.nodes": 7}, arch)
    gentle = settings_at(joined, 15_999_999).train
    assert (gentle.learning_rate, gentle.window, gentle.max_epochs) == (0.0003, 1, 1)
    assert settings_at(joined, 16_000_000).train == settings_at(standard, 16_000_000).train
    assert round_positions(joined.selfplay, 0) == 2_240_000
    later = settings_at(joined, 50_000_000 - 16_000_000)
    assert (later.gate.max_pairs, later.train.arch, later.gate.nodes) == (3000, "king1-128", 7)
    own = new_settings(STAGED, {}, arch)
    assert own.schedule == new_settings(STAGED, {}).schedule
    assert own.train.learning_rate == standard.train.learning_rate


@pytest.mark.parametrize("preset", ["quick", "standard", "long"])
@pytest.mark.parametrize("width", [32, 64, 128, 256, 512, 1024])
def test_a_named_rate_holds_from_any_trained_start(preset, width):
    changes = {"preset": preset, "train.learning_rate": 0.02}
    joined = new_settings({}, changes, Arch("piece", width))
    starts = [0, *(stage.from_positions for stage in joined.schedule)]
    assert {settings_at(joined, start).train.learning_rate for start in starts} == {0.02}
    assert settings_at(joined, 10**10).train.max_epochs > 1


def test_no_free_text_can_be_set_over_http():
    for key in STEERABLE_OVER_HTTP:
        with pytest.raises(InputError):
            new_settings({}, {key: "/bin/true"})


def test_the_manual_is_up_to_date():
    manual = Path(__file__).parents[2] / "docs" / "settings.md"
    assert manual.read_text() == settings_manual(), "see the manual's first line"
