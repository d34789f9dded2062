import itertools

import chess
import pytest

from chess_samples import random_game, random_player
from fishladder_engine.errors import InputError
from fishladder_engine.games import play_game, random_opening, selfplay_games
from fishladder_engine.limits import Adjudication, Ending, Limits
from fishladder_engine.margins import SHALLOW_MARGINS, with_margins
from fishladder_engine.player import MATERIAL
from fishladder_engine.searcher import Searcher, cached_searcher
from fishladder_services.players import resolve_own_player

NO_ADJUDICATION = Adjudication(win_plies=0, draw_plies=0)
MOST_MOVES = "R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - - 0 1"


def search(fen, moves="", depth=8, player=MATERIAL):
    board = chess.Board(fen)
    for move in moves.split():
        board.push_san(move)
    return Searcher(player, 1).search(board, Limits(depth=depth))


@pytest.mark.parametrize(
    ("fen", "mate"),
    [
        ("6k1/5ppp/8/8/8/8/8/R5K1 w - - 0 1", 1),
        ("6k1/5ppp/8/8/8/8/8/R5K1 w - - 99 80", 1),  # Mate comes before the fifty-move rule.
        ("k7/8/2K5/8/8/8/8/7R w - - 0 1", 2),
        ("k7/8/1K6/8/8/8/8/7R b - - 0 1", -1),
        ("R5k1/5ppp/8/8/8/8/8/6K1 b - - 0 1", 0),
        (MOST_MOVES, 1),
    ],
)
def test_mates_are_counted_in_moves(fen, mate):
    assert search(fen, depth=12).mate == mate


@pytest.mark.parametrize(
    ("fen", "moves"),
    [
        ("k7/2Q5/8/8/8/8/8/7K b - - 0 1", ""),
        ("k7/8/8/8/8/8/8/1B5K w - - 0 1", ""),
        ("k7/8/8/8/8/8/8/1R5K w - - 99 80", ""),
        ("k7/8/8/8/8/8/2Q5/7K w - - 0 1", "Kh2 Kb8 Kh1 Ka8 Kh2 Kb8 Kh1"),
    ],
    ids=["stalemate", "material", "fifty moves", "repetition"],
)
def test_the_search_knows_each_draw(fen, moves):
    assert search(fen, moves).score == 0


def test_one_repetition_before_the_root_is_no_draw():
    assert search("k7/8/8/8/8/8/2Q5/7K w - - 0 1", "Kh2 Kb8 Kh1", depth=3).score < -500


def test_node_limits_hold_and_every_line_is_legal():
    searcher = Searcher(random_player("king4-32"), 1)
    for board, nodes in zip(random_game(5), itertools.cycle([1, 7, 300, 4000])):
        if board.is_game_over():
            break
        hard = searcher.search(board, Limits(nodes=nodes))
        assert hard.nodes == nodes or hard.depth > 100
        board.variation_san(hard.pv)
        soft = searcher.search(board, Limits(soft_nodes=nodes))
        assert soft.depth >= 1
        assert soft.nodes >= nodes or soft.depth > 100


def test_tactics(shared_data):
    searcher, solved = Searcher(MATERIAL), 0
    for line in (shared_data / "wac.epd").read_text().strip().splitlines():
        board, operations = chess.Board.from_epd(line)
        solved += searcher.search(board, Limits(nodes=30_000)).move in operations["bm"]
    assert solved >= 160


def test_a_margin_changes_the_search_and_a_wrong_one_is_refused():
    eager = with_margins(MATERIAL, {"Reverse_Futility": "0"})
    assert search(chess.STARTING_FEN, player=eager).nodes != search(chess.STARTING_FEN).nodes
    for options in ({"razor": "1"}, {"razoring": "-1"}, {"razoring": "1e9"}):
        with pytest.raises(InputError, match="razor"):
            with_margins(MATERIAL, options)


def ending_of(board):
    rules = {
        Ending.CHECKMATE: board.is_checkmate,
        Ending.STALEMATE: board.is_stalemate,
        Ending.INSUFFICIENT_MATERIAL: board.is_insufficient_material,
        Ending.FIFTY_MOVES: board.is_fifty_moves,
        Ending.REPETITION: board.is_repetition,
    }
    return next((ending for ending, applies in rules.items() if applies()), Ending.NONE)


def test_games_end_exactly_when_python_chess_says():
    players, endings = [Searcher(MATERIAL, 0.1), Searcher(random_player("piece-32"), 0.1)], set()
    for seed in range(120):
        start = chess.Board.from_chess960_pos(seed * 7) if seed % 2 else None
        start = chess.Board("k7/8/2n5/8/8/2B5/4P3/7K w") if seed % 10 == 0 else start
        board, limits = random_opening(seed, 6, start), Limits(nodes=1 + seed % 5 * 12)
        white, black = players[seed % 3 % 2], players[seed % 7 % 2]
        game = play_game(white, black, board, (limits, limits), NO_ADJUDICATION)
        for move in game.chess_moves(board):
            assert ending_of(board) == Ending.NONE
            assert board.is_legal(move)
            board.push(move)
        assert game.ending == ending_of(board)
        assert game.result == ((-1 if board.turn else 1) if board.is_checkmate() else 0)
        endings.add(game.ending)
    assert len(endings) == 5


@pytest.mark.parametrize(
    ("fen", "result"), [("kq6/8/8/8/8/8/r7/7K w", -1), ("k7/7R/8/8/8/8/8/6QK b", 1)]
)
def test_a_won_game_is_adjudicated(fen, result):
    searcher, limits = Searcher(MATERIAL, 0.1), (Limits(nodes=200), Limits(nodes=200))
    game = play_game(searcher, searcher, chess.Board(fen), limits, Adjudication(500, 2))
    assert (game.ending, game.result, len(game.moves)) == (Ending.ADJUDICATED_WIN, result, 2)


def test_an_empty_clock_loses():
    searcher, limits = Searcher(MATERIAL, 0.1), (Limits(nodes=200), Limits(clock=1e-9))
    game = play_game(searcher, searcher, chess.Board(), limits, NO_ADJUDICATION)
    assert (game.ending, game.result) == (Ending.TIME_FORFEIT, 1)


def test_games_do_not_depend_on_what_a_searcher_did_before():
    def rows(seed):
        games = selfplay_games(random_player("king8-32"), seed, 200)
        return [game.rows.tobytes() for game in itertools.islice(games, 20)]

    cached_searcher.cache_clear()
    fresh = rows("a")
    assert rows("other") != fresh
    assert rows("a") == fresh
    assert cached_searcher.cache_info().misses == 1


def test_the_shallow_search_of_selfplay_beats_the_usual_one_with_as_many_nodes():
    shipped = resolve_own_player("shipped")
    shallow, usual = Searcher(with_margins(shipped, SHALLOW_MARGINS), 0.1), Searcher(shipped, 0.1)
    limits = Limits(soft_nodes=30, first_depth=3), Limits(soft_nodes=110)
    lead, nodes, plies = 0, [0, 0], [0, 0]
    for seed in range(100):
        board = random_opening(seed, 8)
        lead += play_game(shallow, usual, board, limits, Adjudication()).result
        lead -= play_game(usual, shallow, board, limits[::-1], Adjudication()).result
        for seat, searcher in enumerate((shallow, usual)):
            nodes[seat] += (
                game := play_game(searcher, searcher, board, (limits[seat],) * 2, Adjudication())
            ).nodes
            plies[seat] += len(game.rows)
    assert nodes[0] / plies[0] < nodes[1] / plies[1]
    assert lead > 40
