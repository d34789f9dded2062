"""The CPU kernels against finite differences of a float64 model, and against the engine."""

from types import SimpleNamespace

import numpy as np
import pytest

from chess_samples import board_of
from fishladder_engine.arch import PLANES, Arch
from fishladder_engine.features import feature_plane, king_views, output_bucket
from fishladder_engine.netfile import net_player
from fishladder_engine.searcher import Searcher
from fishladder_trainer import rules
from fishladder_trainer.cpu.device import CpuDevice
from fishladder_trainer.devices import NO_SHUFFLE
from fishladder_trainer.layout import BIAS_ROW, SHARED_ROWS, layout_of
from fishladder_trainer.settings import TrainSettings
from fishladder_trainer.training import train
from fishladder_trainer.weights import Weights
from training_data import (
    FAMILY,
    WDL_WEIGHT,
    assert_took_adam_step,
    lively_weights,
    one_step,
    relative_error,
    samples,
    shard,
)

COUNT = 200


def board_of_sample(sample):
    return board_of(sample[0], sample[1:3].view(np.uint8), sample[3] >> rules.TURN_BIT & 1)


def active_rows(arch, board):
    for colour in (board.turn, not board.turn):
        side = int(not colour)
        bucket, flip = divmod(int(king_views(arch)[64 * side + board.king(colour)]), 64)
        planes = [
            feature_plane(2 * piece.piece_type - 1 - piece.color, square, side, flip)
            for square, piece in board.piece_map().items()
        ]
        planes = [plane for plane in planes if plane < arch.planes]
        own = [SHARED_ROWS + bucket * PLANES + p for p in planes] if arch.king_buckets > 1 else []
        yield [BIAS_ROW, *planes, *own]


class SmoothModel:
    """The net at its rounded weights. What rounding and clipping did there is then held fixed."""

    def __init__(self, arch, rows):
        self.arch, self.layout, self.fields, self.frozen = arch, layout_of(arch), rows[:, 3], {}
        boards = [board_of_sample(row) for row in rows]
        self.rows = [each for board in boards for each in active_rows(arch, board)]
        pieces = np.array([board.occupied.bit_count() for board in boards])
        self.buckets = output_bucket(pieces, arch.output_buckets)

    def activate(self, name, sums):
        one = self.layout.one
        steps = np.floor(sums * one + 0.5 + 1e-3).clip(0, one)
        at, value = self.frozen.setdefault(name, (sums, steps / one))
        return value + (sums - at) * ((value > 0) & (value < 1))

    def loss(self, table, dense):
        sums = np.array([table[rows].sum(axis=0) for rows in self.rows]).reshape(COUNT, -1)
        for number, layer in enumerate(self.layout.layers):
            units = self.activate(number, sums) ** (1 if self.arch.tail else 2)
            sums = units @ layer.weights(dense).T + layer.biases(dense)
        logits = sums.reshape(COUNT, -1, self.arch.outputs)[np.arange(COUNT), self.buckets]
        loss = ((1 / (1 + np.exp(-logits[:, 0])) - (self.fields & 0xFFFF) / 0xFFFF) ** 2).sum()
        if self.arch.wdl:
            happened = logits[np.arange(COUNT), 1 + (self.fields >> rules.OUTCOME_BIT & 3)]
            loss += WDL_WEIGHT * (np.log(np.exp(logits[:, 1:]).sum(axis=1)) - happened).sum()
        return loss


@pytest.mark.parametrize("arch", [*map(Arch.parse, FAMILY)], ids=str)
def test_gradients_equal_finite_differences(arch):
    weights, layout, rng = lively_weights(arch), layout_of(arch), np.random.default_rng(0)
    device, loss, gradient = one_step(CpuDevice, weights, 256, COUNT, NO_SHUFFLE)
    model = SmoothModel(arch, samples()[:COUNT])
    table = layout.integer_table(weights.table) / layout.one
    dense = layout.rounded_dense(weights.dense).astype(float)
    assert relative_error(loss, model.loss(table, dense)) < 1e-5

    used = np.unique(np.concatenate(model.rows))
    assert not np.delete(gradient.table, used, axis=0).any()
    cells = [(row, rng.integers(arch.width)) for row in [BIAS_ROW, *rng.choice(used, 24)]]
    ends = [(layer.weights_at, layer.biases_at + layer.outputs) for layer in layout.layers]
    places = [place for start, end in ends for place in (end - 1, *rng.integers(start, end, 8))]
    for array, found, chosen in ((table, gradient.table, cells), (dense, gradient.dense, places)):
        slopes = []
        for place in chosen:
            losses = []
            for change in (1e-6, -2e-6, 1e-6):
                array[place] += change
                losses.append(model.loss(table, dense))
            slopes.append((losses[0] - losses[1]) / 2e-6)
        assert relative_error(np.array([found[place] for place in chosen]), slopes) < 0.01
    assert_took_adam_step(weights, gradient, 256, device.weights())


@pytest.mark.parametrize("arch", [*map(Arch.parse, FAMILY)], ids=str)
def test_the_engine_plays_the_net_that_was_trained(arch):
    weights = lively_weights(arch)
    device = CpuDevice(weights, SimpleNamespace(batch_size=256, wdl_weight=0), 1)
    searcher, scores = Searcher(net_player(weights.to_net().to_bytes(), "net"), 0), []
    for sample in samples()[::4]:
        board = board_of_sample(sample)
        played = [searcher.evaluate(board, head=head) for head in range(arch.outputs)]
        assert abs(400 * device.outputs(sample) - played).max() < 2
        scores.append(played[0])
    assert len(scores) > 2000
    assert np.std(scores) > 5


def test_a_mirrored_sample_is_the_board_reflected_unless_it_can_castle():
    weights, key = lively_weights(Arch.parse("halfkp-32")), 987654321987654321
    mask, rows, flipped = (1 << len(samples()).bit_length()) - 1, [], 0
    for place in range(COUNT):
        index, mirrored = divmod(rules.drawn_sample(place, len(samples()), mask, key), 2)
        rows.append(samples()[index].copy())
        if mirrored and rows[-1][3] >> rules.MAY_MIRROR_BIT & 1:
            pieces = board_of_sample(rows[-1]).piece_map().items()
            pieces = sorted((square ^ 7, 2 * p.piece_type - 1 - p.color) for square, p in pieces)
            packed = sum(
                1 << square | code << 64 + 4 * n for n, (square, code) in enumerate(pieces)
            )
            rows[-1][:3] = np.frombuffer(packed.to_bytes(24, "little"), np.int64)
            flipped += 1
    layout, model = layout_of(weights.arch), SmoothModel(weights.arch, np.array(rows))
    table, dense = layout.integer_table(weights.table) / 255, layout.rounded_dense(weights.dense)
    assert 40 < flipped < 100
    assert (
        relative_error(one_step(CpuDevice, weights, 256, COUNT, key)[1], model.loss(table, dense))
        < 1e-5
    )


def float_chances(weights, rows):
    """The win probabilities of the net before any rounding."""
    arch, model = weights.arch, SmoothModel(weights.arch, rows)
    sums = np.array([weights.table[each].sum(axis=0) for each in model.rows]).reshape(len(rows), -1)
    for layer in layout_of(arch).layers:
        units = sums.clip(0, 1) ** (1 if arch.tail else 2)
        sums = units @ layer.weights(weights.dense).T + layer.biases(weights.dense)
    return 1 / (1 + np.exp(-sums[np.arange(len(rows)), model.buckets * arch.outputs]))


@pytest.mark.parametrize("arch", ["piece-64", "piece-256", "piece-64-16", "king4-64+buckets2"])
def test_a_trained_net_stays_near_its_float_weights(arch):
    trained = train([shard(number) for number in range(6)], TrainSettings(Arch.parse(arch)))
    searcher, rows = Searcher(net_player(trained.net, arch), 0), samples()[::4]
    played = np.array([searcher.evaluate(board_of_sample(row)) for row in rows])
    expected = float_chances(Weights.from_bytes(trained.checkpoint), rows)
    errors = abs(1 / (1 + np.exp(-played / 400)) - expected)
    # A tail rounds twice, and misses 0.02 on about one position in a thousand.
    assert np.quantile(errors, 0.998) < 0.02
    assert errors.max() < (0.025 if Arch.parse(arch).tail else 0.02)
