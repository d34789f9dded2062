import io
import json

import chess
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from chess_samples import board_of
from fishladder_engine.boards import decode_move
from fishladder_engine.errors import InputError
from fishladder_engine.player import MATERIAL
from fishladder_storage.shards import read_shard, rows_digest, summarise_shard
from fishladder_workers.selfplay import SelfplayUnit, play_unit
from training_data import shard


@pytest.mark.parametrize("chess960", [False, True])
def test_duckdb_reads_rows_that_replay_as_games(tmp_path, chess960):
    played = play_unit(MATERIAL, SelfplayUnit(0, 0, 3000, 50, chess960=chess960))
    (tmp_path / "a.parquet").write_bytes(played.shard)
    table = duckdb.read_parquet(str(tmp_path / "a.parquet"))
    rows, game, board = (
        [dict(zip(table.columns, row, strict=True)) for row in table.fetchall()],
        -1,
        None,
    )
    assert (len(rows), sum(row["quiet"] for row in rows)) == (played.rows, played.kept)
    for row in rows:
        stated = board_of(row["occupancy"], row["pieces"], row["turn"])
        stated.castling_rights = row["castling"] & 0xFF | row["castling"] >> 8 << 56
        stated.ep_square, stated.halfmove_clock = row["en_passant"] or None, row["halfmove"]
        stated.fullmove_number = row["ply"] // 2 + 1
        if row["game"] != game:
            game, board = game + 1, stated
        assert (row["game"], stated.shredder_fen()) == (game, board.shredder_fen())
        move = decode_move(row["move"], chess960=True)
        assert board.is_legal(move)
        is_tactical = board.is_check() or board.is_capture(move) or move.promotion
        assert row["quiet"] == (not is_tactical and abs(row["score"]) < 31_000)
        board.push(move)
        if board.is_checkmate():
            assert row["result"] == (1 if board.turn == chess.BLACK else -1)


def test_a_unit_repeats_and_its_shard_is_small():
    unit = SelfplayUnit(3, 7, 10_000, 100)
    played = play_unit(MATERIAL, unit)
    assert (
        played.digest == play_unit(MATERIAL, unit).digest == rows_digest(read_shard(played.shard))
    )
    assert played.digest != play_unit(MATERIAL, SelfplayUnit(4, 7, 10_000, 100)).digest
    assert summarise_shard(played.shard).kept == played.kept >= 10_000
    assert len(played.shard) <= 14 * played.kept


def test_a_book_of_finished_games_is_refused():
    with pytest.raises(InputError, match="no games"):
        play_unit(MATERIAL, SelfplayUnit(0, 0, 10, 10, book=("k7/8/8/8/8/8/8/7K w - - 0 1",)))


def test_a_flipped_bit_never_gives_other_rows():
    digest, rng, refused = rows_digest(read_shard(shard())), np.random.default_rng(0), 0
    for place in rng.integers(len(shard()), size=150):
        data = bytearray(shard())
        data[place] ^= 1 << rng.integers(8)
        try:
            assert rows_digest(read_shard(bytes(data))) == digest
        except InputError:
            refused += 1
    assert refused > 130


@pytest.mark.parametrize(("version", "cause"), [(2, "upgrade fishladder"), (None, "lacks")])
def test_other_parquet_files_are_refused(version, cause):
    table, sink = pq.read_table(pa.BufferReader(shard())), io.BytesIO()
    about = {"fishladder": json.dumps({"version": version, "kept": 1})} if version else {}
    pq.write_table(table.replace_schema_metadata(about), sink)
    with pytest.raises(InputError, match=cause):
        read_shard(sink.getvalue())
