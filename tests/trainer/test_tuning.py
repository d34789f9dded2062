import numpy as np

from chess_samples import board_of
from fishladder_engine.classic import TERMS, classic_player, weights_of, write_weights
from fishladder_engine.player import CLASSIC
from fishladder_engine.searcher import Searcher
from fishladder_storage.shards import encode_shard, read_shard
from fishladder_trainer.rules import TURN_BIT
from fishladder_trainer.settings import NO_ARCH, TrainSettings
from fishladder_trainer.tuning import count_terms, tune
from training_data import samples, shard


def evaluations(player, boards):
    searcher = Searcher(player, hash_mb=0.01)
    return np.array([searcher.evaluate(board) for board in boards])


def boards_of(columns):
    return map(board_of, columns["occupancy"], columns["pieces"], columns["turn"], strict=True)


def test_the_tuners_model_is_the_engines_evaluation():
    weights, chosen = (
        np.random.default_rng(1).integers(-99, 100, (2, TERMS)),
        samples()[::10].copy(),
    )
    boards = [board_of(row[0], row[1:3].tobytes(), row[3] >> TURN_BIT & 1) for row in chosen]
    counts, shares = count_terms(chosen)
    engine = evaluations(classic_player(write_weights(weights), "test"), boards)
    assert abs((counts @ weights.T * shares).sum(1) - engine).max() < 1


def test_tuning_recovers_the_evaluation_that_gave_the_scores():
    teacher, columns = CLASSIC, dict(read_shard(shard()))
    columns["score"] = evaluations(teacher, boards_of(columns)).astype(np.int16)
    unseen = {name: column[::20] for name, column in read_shard(shard(1)).items()}
    wanted = evaluations(teacher, boards_of(unseen))

    def error(epochs):
        settings = TrainSettings(NO_ARCH, epochs, 0.01, batch_size=256, td_lambda=0)
        player = classic_player(tune([encode_shard(columns)], settings).weights, "tuned")
        return np.median(abs(evaluations(player, boards_of(unseen)) - wanted))

    assert error(40) < error(0.01) / 3


def test_streamed_data_is_all_seen_and_the_result_repeats():
    shards = [shard(number) for number in range(3)]
    whole = tune(shards, TrainSettings(NO_ARCH, epochs=2))
    streamed, again = (tune(shards, TrainSettings(NO_ARCH, 2, memory_mb=1)) for _ in range(2))
    assert whole.positions <= streamed.positions < 1.01 * whole.positions
    assert streamed.weights == again.weights
    assert weights_of(classic_player(streamed.weights, "tuned")).shape == (2, TERMS)
