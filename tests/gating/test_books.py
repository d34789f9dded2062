import gzip

import chess
import chess.pgn
import pytest

from fishladder_engine.errors import InputError
from fishladder_gating import books
from fishladder_gating.books import read_book

AFTER_E4 = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq"
AFTER_D4 = "rnbqkbnr/pppppppp/8/8/3P4/8/PPP1PPPP/RNBQKBNR b KQkq"
SHUFFLED = "bbqnnrkr/pppppppp/8/8/8/8/PPPPPPPP/BBQNNRKR w KQkq - 0 1"
PUBLISHED = {
    "2moves_v1.epd": 1000,
    "2moves_v2.pgn": 300,
    "4mvs_90_99.epd": 635,
    "8moves_v3.pgn": 416,
    "FRC_openings.epd": 960,
    "UHO_4060_v3-duplicates.epd": 20,
    "UHO_4060_v3.epd": 2000,
    "endgames.epd": 500,
    "fastchess-openings.epd": 100,
    "fastchess-openings.pgn": 5,
    "noob_3moves.epd": 2000,
}


@pytest.fixture
def book_of(tmp_path):
    def read(content, name="book.epd", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_book(path, **options)

    return read


def sans(book):
    return [board.root().variation_san(board.move_stack) for board in book]


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_books_read_as_python_chess_reads_them(shared_data, name):
    path = shared_data / f"book-{name}"
    book = read_book(path)
    assert (len(book), book.chess960) == (PUBLISHED[name], "FRC" in name)
    with path.open() as file:
        if name.endswith(".pgn"):
            games = iter(lambda: chess.pgn.read_game(file), None)
            expected = [game.end().board() for game in games]
        else:
            expected = [chess.Board(line, chess960=book.chess960) for line in file]
    expected = expected[:: 2 if "duplicates" in name else 1]
    assert [(b.fen(), b.move_stack) for b in book] == [(b.fen(), b.move_stack) for b in expected]


def test_twins_count_once_but_a_real_en_passant_capture_makes_another_position(book_of):
    capture = "rnbqkbnr/ppp1pppp/8/8/3pP3/8/PPPP1PPP/RNBQKBNR b KQkq"
    book = book_of(f"{AFTER_E4} e3 0 1\n{AFTER_E4} - 4 9\n{capture} e3\n{capture} -")
    assert (len(book), book.duplicates) == (3, 1)
    assert len(book_of("1. Nf3 Nf6 2. c4 *\n\n1. c4 Nf6 2. Nf3 *", "book.pgn")) == 1


@pytest.mark.parametrize(
    "ending",
    [
        "- 3 7",
        "- 3 7;",
        '- 3 7 c0 "eval; +0.3";',
        "- 3 7 ;D1 20",
        '- bm e5; hmvc 3; fmvn 7; id "x";',
        "-\t3\t7  ",
    ],
)
def test_move_counters_are_found_in_every_style_of_line(book_of, ending):
    assert book_of(f"{AFTER_E4} {ending}")[0].fen() == f"{AFTER_E4} - 3 7"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \n\n  \n"])
def test_line_ends_marks_and_comments_change_nothing(book_of, newline):
    lines = ["\ufeff# My book", f"{AFTER_E4} -", f"{AFTER_D4} -"]
    assert book_of(newline.join(lines), "BOOK.EPD") == book_of(f"{AFTER_E4} -\n{AFTER_D4} -\n")


@pytest.mark.parametrize(
    "text",
    [
        '[Event "a"]\n\n1. e4 e5 *\n\n[Event "b"]\n\n1. d4 d5 *\n',
        '[Event "a"]\r\n1.e4 e5\r\n[Event "b"]\r\n1.d4 d5',
        "1. e4 e5\n1. d4 d5\n",
        "e4 e5 1-0 d4 d5 1/2-1/2",
        "% note\n1. e4! {a\n\n[long] one} (1. c4 (1. f4) c5) 1... e5?! $1 * ; end\n1. d2d4 d7-d5 *",
        '[White "M\xfcller \\"M\\""]\n\n\n\n1. e4 e5 *\n1. d4 d5 *'.encode("latin-1"),
    ],
)
def test_pgn_in_every_layout_gives_the_same_lines(book_of, text):
    assert sans(book_of(text, "book.PGN")) == ["1. e4 e5", "1. d4 d5"]


def test_pgn_is_known_by_its_content_and_can_be_cut_short(book_of):
    text = f'[FEN "{AFTER_E4} - 0 1"]\n\n1... e5 2. Nf3 Nc6 *'
    assert sans(book_of(text, "book.txt", plies=2)) == ["1... e5 2. Nf3"]


def test_chess960_is_known_by_a_tag_a_flag_or_most_positions(book_of):
    assert book_of('[Variant "Chess960"]\n\n1. e4 *', "book.pgn").chess960
    assert book_of(SHUFFLED)[0].chess960
    mixed = f"{AFTER_E4} -\n{AFTER_D4} -\n{SHUFFLED}"
    assert book_of(mixed, chess960=True)[0].chess960
    with pytest.raises(InputError, match="line 3: its castling rights"):
        book_of(mixed)


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.epd", "", "holds no position"),
        ("a.pgn", "\n \n", "holds no position"),
        ("a.epd", f"Openings of 2024\n{AFTER_E4} -", "line 1: 'Openings of 2024' is not a"),
        ("a.epd", f"{AFTER_E4} -\n\n{AFTER_D4[:20]}", "line 3: "),
        ("a.epd", f"{AFTER_E4} -\n8/8/8/8/8/8/8/K7 w - -", "line 2: "),
        ("a.epd", "7k/5Q2/6K1/8/8/8/8/8 b - -", "line 1: the game is already over"),
        ("a.pgn", '[Event "?"]\n\n1. e4 {a\nb} e5\n2. Ke3 *', "line 5: illegal san: 'Ke3'"),
        ("a.pgn", "1. e4 e5\n2. Sf3 *", "line 2: invalid san: 'Sf3'"),
        ("a.pgn", "1. e4 -- *", "line 1: an opening cannot hold a null move"),
        ("a.pgn", "1. e4 *\n1. d4 (1. c4 *\n1. f4 *", "line 2: a variation"),
        ("a.pgn", "1. e4 *\n1. d4 {oops *\n1. f4 *", "line 2: "),
        ("a.pgn", '1. e4 *\n[Variant "Atomic"]\n1. e4 *', "line 2: the variant 'Atomic'"),
        ("a.pgn", '[FEN "nonsense"]\n*', "line 1: "),
        ("a.epd.gz", gzip.compress(b"x", mtime=0), "not UTF-8 text"),
        ("a.epd", f"{AFTER_E4} -".encode("utf-16"), "not UTF-8 text"),
    ],
)
def test_a_broken_book_is_refused_with_its_line(book_of, name, content, complaint):
    with pytest.raises(InputError) as refusal:
        book_of(content, name)
    assert name in str(refusal.value) and complaint in str(refusal.value)


def test_a_missing_or_oversized_book_is_refused(book_of, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        read_book(tmp_path / "absent.epd")
    monkeypatch.setattr(books, "MAX_BOOK_BYTES", 10)
    with pytest.raises(InputError, match="larger than"):
        book_of(f"{AFTER_E4} -")
