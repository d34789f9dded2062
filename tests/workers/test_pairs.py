from itertools import islice

import pytest

from fishladder_engine.limits import Adjudication, Limits
from fishladder_engine.player import MATERIAL
from fishladder_gating.gate import Verdict, open_gate, verdict_of
from fishladder_gating.match import play_match
from fishladder_gating.openings import Purpose, opening_stream
from fishladder_gating.sprt import Bounds
from fishladder_workers.pairs import PairPlayer, play_pairs
from fishladder_workers.pgn import pair_pgn
from fishladder_workers.pool import Pool
from fishladder_workers.records import Contest
from match_checks import replay

ODDS = Contest(MATERIAL, MATERIAL, (Limits(nodes=2000), Limits(nodes=500)))
TO_THE_END = Adjudication(win_plies=0, draw_plies=0)


def openings(count, chess960=False):
    return list(islice(opening_stream(1, Purpose.MATCH, chess960=chess960), count))


def test_a_player_against_itself_plays_one_game_twice():
    for pair in play_pairs(Contest(MATERIAL, MATERIAL, (Limits(nodes=300),) * 2), openings(10)):
        assert pair.games[0] == pair.games[1] and pair.half_points == 2


def test_a_pair_does_not_depend_on_what_was_played_before():
    assert play_pairs(ODDS, openings(4)) == play_pairs(ODDS, openings(4)[::-1])[::-1]


def test_each_player_keeps_its_limit_with_either_colour():
    results = [pair.results for pair in play_pairs(ODDS, openings(30))]
    assert all(sum(with_one_colour) > 5 for with_one_colour in zip(*results, strict=True))


@pytest.mark.parametrize("chess960", [False, True])
def test_pgn_replays_to_the_same_moves_scores_and_results(chess960):
    contest = Contest(MATERIAL, MATERIAL, (Limits(nodes=400), Limits(nodes=300)), TO_THE_END)
    for number, pair in enumerate(play_pairs(contest, openings(15, chess960)), 1):
        games = replay(pair_pgn(pair, "A", "B", number))
        assert [game.headers["White"] for game in games] == ["A", "B"]
        for game, record in zip(games, pair.games, strict=True):
            assert game.headers["Result"] == ("0-1", "1/2-1/2", "1-0")[record.result + 1]
            assert list(game.mainline_moves()) == pair.opening.move_stack + record.moves
            played = list(game.mainline())[len(pair.opening.move_stack) :]
            assert [round(100 * float(node.comments[0])) for node in played] == list(record.scores)


def test_a_players_name_stays_text_in_pgn():
    (pair,) = play_pairs(ODDS, openings(1))
    first, _ = replay(pair_pgn(pair, 'a"]\n\n[Result "0-1', "b\\", 1))
    assert (first.headers["White"], first.headers["Black"]) == ('a"] [Result "0-1', "b\\")


def test_a_gate_on_ray_equals_one_played_in_turn_and_wastes_few_pairs():
    def run_gate(pool):
        stream = opening_stream(1, Purpose.GATE)
        counted = (dealt.append(board) or board for board in stream)
        return list(play_match(open_gate(Bounds(0, 30), 500), counted, PairPlayer(ODDS, pool)))

    dealt = []
    in_turn = run_gate(None)
    assert verdict_of(in_turn[-1][1]) is Verdict.PROMOTED
    dealt.clear()
    with Pool(3) as pool:
        assert run_gate(pool) == in_turn
    assert len(dealt) < 2 * len(in_turn)
