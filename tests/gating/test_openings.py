from itertools import islice

import chess
import pytest

from fishladder_engine.errors import InputError
from fishladder_gating.openings import Purpose, opening_stream


def after(*sans):
    board = chess.Board()
    for san in sans:
        board.push_san(san)
    return board


BOOK = [after(move.uci()) for move in chess.Board().legal_moves]


def epds(count, *arguments, **options):
    return [board.epd() for board in islice(opening_stream(*arguments, **options), count)]


def test_a_stream_follows_from_its_seed_and_label():
    first = epds(50, 1, Purpose.GATE, "7")
    assert first == epds(50, 1, Purpose.GATE, "7")
    assert not set(first) & set(epds(50, 2, Purpose.GATE, "7") + epds(50, 1, Purpose.GATE, "8"))


def test_a_book_is_shuffled_and_used_up_before_it_is_extended():
    stream = epds(21, 1, Purpose.MATCH, book=BOOK)
    in_book_order = [board.epd() for board in BOOK]
    assert stream[:20] != in_book_order and sorted(stream[:20]) == sorted(in_book_order)
    assert stream[20] not in in_book_order


@pytest.mark.parametrize(
    "book", [[], BOOK, [after("e4")], [chess.Board("8/8/4k3/8/8/4K3/8/RQ6 w - - 0 1")]]
)
def test_no_position_comes_twice_however_small_or_lopsided_the_book(book):
    boards = list(islice(opening_stream(1, Purpose.MATCH, book=book), 1500))
    assert len({board.epd() for board in boards}) == 1500
    assert all(board.is_valid() and not board.is_game_over() for board in boards)


def test_extended_openings_start_from_the_book():
    boards = islice(opening_stream(1, Purpose.GATE, book=[after("e4", "c5")]), 100)
    assert {tuple(board.move_stack[:2]) for board in boards} == {
        tuple(after("e4", "c5").move_stack)
    }


def test_gates_and_ratings_never_share_an_opening_even_from_one_book():
    gate, rating = (set(epds(1000, 1, use, book=BOOK)) for use in (Purpose.GATE, Purpose.RATING))
    assert not gate & rating
    assert {board.epd() for board in BOOK} < gate | rating


def test_without_a_book_gates_and_ratings_differ_in_the_side_to_move():
    assert {epd.split()[1] for epd in epds(200, 1, Purpose.GATE)} == {"w"}
    assert {epd.split()[1] for epd in epds(200, 1, Purpose.RATING)} == {"b"}


def test_chess960_draws_many_starting_positions():
    boards = list(islice(opening_stream(1, Purpose.MATCH, chess960=True), 50))
    assert all(board.chess960 and board.is_valid() for board in boards)
    assert len({board.root().chess960_pos() for board in boards}) > 40


def test_a_book_that_cannot_be_extended_ends_with_a_reason():
    blocked = chess.Board("k7/8/8/p1p1p1p1/PpPpPpPp/1P1P1P1P/8/K7 w - - 0 1")
    with pytest.raises(InputError, match="run out"):
        epds(10_000, 1, Purpose.MATCH, book=[blocked])
