import gzip
import random

import chess
import numpy as np
import pytest

from chess_samples import board_of, eventful_move, random_game
from fishladder_engine.boards import decode_move
from fishladder_engine.errors import InputError
from fishladder_storage.shards import encode_shard, find_shards, read_shard
from fishladder_trainer.datasets import importing
from fishladder_trainer.datasets.exporting import export_shards
from fishladder_trainer.datasets.formats import DataFormat
from fishladder_trainer.datasets.importing import import_files, read_examples
from fishladder_trainer.datasets.stats import data_stats
from fishladder_trainer.rules import TARGET_ONE
from fishladder_trainer.settings import NO_ARCH, TrainSettings
from fishladder_trainer.window import Window
from training_data import shard

TEXT, PLAIN, BULLET = DataFormat
KINGS = "4k3/8/8/8/8/8/8/4K3"
GOOD_LINE = f"{chess.STARTING_FEN} | 25 | 1.0\n"
GOOD_PLAIN = f"fen {chess.STARTING_FEN}\nmove e2e4\nscore 25\nply 0\nresult 1\ne\n"


@pytest.fixture
def imported(tmp_path_factory):
    def imported(content, **options):
        folder = tmp_path_factory.mktemp("import")
        (folder / "in").write_bytes(content.encode() if isinstance(content, str) else content)
        import_files([folder / "in"], None, folder / "shards", **options)
        return find_shards([folder])

    return imported


@pytest.fixture
def exported(tmp_path):
    def exported(shards, data_format, every_row=True, **options):
        export_shards(shards, data_format, tmp_path / "out", every_row, **options)
        return (tmp_path / "out").read_bytes()

    return exported


@pytest.fixture(scope="module")
def written_by_python_chess():
    """Eventful games of both kinds of chess, as text and as plain."""
    rng, text, plain = random.Random(0), [], []
    for board in (board for seed in range(30) for board in random_game(seed, plies=99)):
        if any(board.legal_moves):
            score, result = rng.randint(-32_000, 32_000), rng.choice([-1, 0, 1])
            move, sign = eventful_move(board, rng), 1 if board.turn else -1
            uci = move.uci()
            if board.is_castling(move) and uci in ("e1h1", "e1a1", "e8h8", "e8a8"):
                uci = uci.replace("h", "g").replace("a", "c")
            text.append(f"{board.fen()} | {sign * score} | {(1 + sign * result) / 2}\n")
            fields = board.fen(), uci, score, board.ply(), result
            plain.append("fen {}\nmove {}\nscore {}\nply {}\nresult {}\ne\n".format(*fields))
    return {TEXT: "".join(text).encode(), PLAIN: "".join(plain).encode()}


def test_text_and_plain_agree_with_python_chess(written_by_python_chess, imported, exported):
    text, plain = written_by_python_chess[TEXT], written_by_python_chess[PLAIN]
    assert exported(imported(text), TEXT) == exported(imported(plain), TEXT) == text
    assert exported(imported(plain), PLAIN) == plain


@pytest.mark.parametrize("data_format", [TEXT, PLAIN])
def test_a_file_may_be_cut_into_pieces_anywhere(
    data_format, written_by_python_chess, imported, exported, monkeypatch
):
    monkeypatch.setattr(importing, "PIECE_SIZE", 9_973)
    content = written_by_python_chess[data_format]
    shards = imported(content)
    assert len(shards) > 10
    assert exported(shards, data_format) == content
    lines = content.count(b"\n")
    with pytest.raises(InputError, match=f"line {lines + 1}: "):
        imported(content + b"oops")


def test_our_games_come_back_whole_through_plain(imported, exported):
    (again,) = imported(exported([shard()], PLAIN))
    before, after = read_shard(shard()), read_shard(again)
    assert [name for name in before if (before[name] != after[name]).any()] == ["game"]


def test_only_kept_positions_are_exported_unless_all_are_asked_for(exported):
    quiet = read_shard(shard())["quiet"]
    lines = np.array(exported([shard()], TEXT).splitlines())
    assert exported([shard()], TEXT, every_row=False).splitlines() == lines[quiet].tolist()


def test_bullets_own_sample_converts_both_ways(shared_data, imported, exported):
    records, text = ((shared_data / f"train-bullet.{end}").read_bytes() for end in ("bf", "txt"))
    assert exported(imported(records), TEXT).startswith(text)
    assert exported(imported(text), BULLET) == records[: 32 * 5000]
    assert exported(imported(records), BULLET) == records


def test_bullet_shows_blacks_positions_from_blacks_side(imported, exported):
    records = exported(imported("6k1/5ppp/8/8/8/8/1Q6/K7 b - - 3 9 | 250 | 1.0"), BULLET)
    assert exported(imported(records), TEXT) == b"k7/1q6/8/8/8/8/5PPP/6K1 w - - 0 1 | -250 | 0.0\n"


def test_scores_convert_to_another_pawn_and_back_but_mates_stay(imported, exported):
    text = "".join(f"{KINGS} w - - 0 1 | {score} | 0.5\n" for score in (100, -7, 31_990)).encode()
    theirs = exported(imported(text), TEXT, pawn=208)
    assert [int(line.split(b"|")[1]) for line in theirs.splitlines()] == [208, -15, 31_990]
    assert exported(imported(theirs, pawn=208), TEXT) == text


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + GOOD_LINE.replace("\n", "\r\n"),
        "# Bücher\r\r" + GOOD_LINE.strip(),
        "\n \t" + GOOD_LINE.replace(" | ", "|").replace(" ", " \t ") + "\n\n",
        GOOD_LINE.replace("25 | 1.0", "+25 | [1.0]  # best").replace(" w ", " W "),
        GOOD_LINE.replace("KQkq - 0 1", "HAha -").replace("1.0", "1-0"),
        "\ufeff" + GOOD_PLAIN.replace("\n", " \r\n\r\n").replace("fen", "FEN"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content, imported, exported):
    assert exported(imported(content), TEXT) == GOOD_LINE.encode()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fen | score | result", "expected a FEN"),
        ("4k3/8/8/8/8/8/4K3 w - - | 0 | 1", "eight ranks"),
        ("4k4/8/8/8/8/8/8/4K3 w - - | 0 | 1", "eight ranks"),
        ("8/8/8/8/8/8/8/4K3 w - - | 0 | 1", "one king"),
        ("4k3/8/8/8/8/P7/PPPPPPPP/4K3 w - - | 0 | 1", "8 pawns"),
        ("P3k3/8/8/8/8/8/8/4K3 w - - | 0 | 1", "last rank"),
        ("R3k3/8/8/8/8/8/8/4K3 w - - | 0 | 1", "is in check"),
        (f"{KINGS} x - - | 0 | 1", "w or b"),
        (f"{KINGS} w K - | 0 | 1", "castling"),
        (f"{KINGS} w - e6 | 0 | 1", "en passant"),
        (f"{KINGS} w - - -1 1 | 0 | 1", "counter"),
        (f"{KINGS} w - - 0 1 35 1.0", r"expected FEN \| score"),
        (f"{KINGS} w - - | 0.35 | 1", "the score"),
        (f"{KINGS} w - - | {2**64 + 5} | 1", "the score"),
        (f"{KINGS} w - - | | 1", "the score"),
        (f"{KINGS} w - - | 0 | -1", "the result"),
        (f"{KINGS} w - - | 0 | 1 | e2e4", "more after"),
    ],
)
def test_a_bad_text_line_is_named_by_its_number(line, cause, imported):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        imported(f"{GOOD_LINE}\n{line}\n{GOOD_LINE}")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("e2e4", "e2e5", "line 8: the move is not legal"),
        ("score", "eval", "line 9: expected fen, move"),
        ("ply 0", "score 1", "line 10: .*each field once"),
        ("result 1", "result 0.5", "line 11: the result"),
        ("score 25\n", "", "line 11: the position lacks"),
        ("\ne\n", "\n", "line 11: the file ends"),
    ],
)
def test_a_bad_plain_line_is_named_by_its_number(old, new, cause, imported):
    with pytest.raises(InputError, match=cause):
        imported(GOOD_PLAIN + GOOD_PLAIN.replace(old, new))


def test_files_that_hold_no_data_are_refused_with_the_cause(imported, exported):
    record = exported(imported(GOOD_LINE), BULLET)
    for content, cause in [
        ("\n", "holds no positions"),
        (GOOD_LINE.encode("utf-16"), "not UTF-8"),
        ("x" * 2**24, "line 1: it has 65,536 characters or more"),
        (gzip.compress(GOOD_LINE.encode(), mtime=0), "record 1: .*unpack a compressed file"),
        (record + record[:9], "record 2: it is cut short"),
        (record + record[:26] + b"\3" + record[27:], "record 2: its result"),
        (record + record[:8] + b"\x77" + record[9:], "record 2: a piece code"),
        (record + b"\xff" * 32, "record 2: .*16 pieces"),
    ]:
        with pytest.raises(InputError, match=cause):
            imported(content)


def test_a_spoilt_line_is_read_only_if_python_chess_finds_it_legal(
    written_by_python_chess, tmp_path
):
    rng, lines, accepted = random.Random(1), written_by_python_chess[TEXT].splitlines(), 0
    for _ in range(1500):
        line = bytearray(rng.choice(lines))
        line[rng.randrange(line.index(b"|"))] = rng.choice(b"KkQqRrPp/18- |w\x01")
        (tmp_path / "in").write_bytes(line)
        try:
            ((example,),) = read_examples(tmp_path / "in", TEXT)
        except InputError:
            continue
        row, board = (
            example["row"],
            chess.Board(b" ".join(line.split(b"|")[0].split()[:2]).decode()),
        )
        assert (
            board_of(row["occupancy"], row["pieces"], row["turn"]).piece_map() == board.piece_map()
        )
        harmless = chess.Status.IMPOSSIBLE_CHECK | chess.Status.TOO_MUCH_MATERIAL
        assert not board.status() & ~harmless
        accepted += 1
    assert 50 < accepted < 1000


def test_a_failed_import_or_export_leaves_nothing(imported, tmp_path):
    (tmp_path / "good").write_text(GOOD_LINE)
    (tmp_path / "bad").write_text("oops")
    with pytest.raises(InputError, match="bad, read as text: line 1"):
        import_files([tmp_path / "good", tmp_path / "bad"], None, tmp_path / "shards")
    with pytest.raises(InputError, match="without best moves"):
        export_shards([shard(), *imported(GOOD_LINE)], PLAIN, tmp_path / "good")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["bad", "good", "shards"]
    assert (tmp_path / "good").read_text() == GOOD_LINE


@pytest.mark.parametrize(("column", "value"), [("pieces", 255), ("occupancy", 0), ("turn", 2)])
def test_a_shard_with_an_impossible_row_is_refused(column, value, exported):
    columns = {name: values.copy() for name, values in read_shard(shard()).items()}
    columns[column][7] = value
    shards = [encode_shard(columns)]
    for job in (data_stats, lambda s: exported(s, TEXT), lambda s: exported(s, BULLET)):
        with pytest.raises(InputError, match="row 7 is not a possible position"):
            job(shards)


@pytest.mark.parametrize(("result_weight", "targets"), [(0, [0.5, 0.731]), (0.5, [0.366, 0.75])])
def test_an_imported_position_learns_nothing_from_the_next_line(result_weight, targets, imported):
    shards = imported(f"{GOOD_LINE.replace('25', '0')}{KINGS} b - - | -400 | 1.0\n")
    settings = TrainSettings(NO_ARCH, result_weight=result_weight, validation_share=0)
    found = Window(shards, settings, 1).read(0).training[:, -1] & TARGET_ONE
    assert sorted(found / TARGET_ONE) == pytest.approx(targets, abs=0.001)


def test_games_imported_in_order_are_held_out_nearly_whole(imported, exported):
    (again,) = imported(exported([shard()], TEXT))
    game, run = read_shard(shard())["game"], read_shard(again)["game"]
    cuts = np.count_nonzero((np.diff(run) != 0) & (np.diff(game) == 0))
    assert cuts <= len(game) // 512
    load = Window([again], TrainSettings(NO_ARCH, validation_share=0.3), 1).read(0)
    assert 0.1 < len(load.validation) / len(game) < 0.5


def test_stats_count_what_python_chess_counts():
    columns, reasons, kept = read_shard(shard()), [], []
    for row in range(len(columns["game"])):
        board = board_of(*(columns[name][row] for name in ("occupancy", "pieces", "turn")))
        board.ep_square = int(columns["en_passant"][row]) or None
        move = decode_move(int(columns["move"][row]), chess960=True)
        is_noisy = bool(move.promotion) or board.is_capture(move)
        reasons.append(
            [board.is_check(), is_noisy, abs(columns["score"][row]) > 30_000, True].index(True)
        )
        kept += [(board.board_fen(), board.turn)] * (reasons[-1] == 3)
    stats = data_stats([shard(), shard()])
    found = stats.checks, stats.noisy_moves, stats.mate_scores, stats.positions
    assert all(found)
    assert list(found) == (2 * np.bincount(reasons)).tolist()
    assert stats.duplicates == 2 * len(kept) - len(set(kept))
    assert stats.games == 2 * len(set(columns["game"]))
    assert stats.white_wins == 2 * np.count_nonzero(columns["result"] == 1)
