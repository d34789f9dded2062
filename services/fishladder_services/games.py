"""A gate's games, to and from the ledger."""

from collections.abc import Iterator

import chess

from fishladder_engine.limits import Ending
from fishladder_storage.records import Game, Generation
from fishladder_workers.pgn import pair_pgn
from fishladder_workers.records import GameRecord, Pair


def stored_games(generation: int, pair_number: int, pair: Pair) -> list[Game]:
    """Pairs are numbered from 1 and games from 0."""
    fen, chess960 = pair.opening.fen(), pair.opening.chess960
    return [
        Game(
            generation,
            number,
            fen,
            chess960,
            game.result,
            int(game.ending),
            game.packed_moves,
            list(game.scores),
        )
        for number, game in enumerate(pair.games, 2 * (pair_number - 1))
    ]


def opening_of(game: Game) -> chess.Board:
    return chess.Board(game.fen, chess960=game.chess960)


def record_of(game: Game) -> GameRecord:
    return GameRecord(game.moves, game.scores, game.result, Ending(game.ending))


def gate_pgn(generation: Generation, games: list[Game]) -> Iterator[str]:
    names = f"generation {generation.number}", f"generation {generation.parent}"
    for number, (first, second) in enumerate(zip(games[::2], games[1::2], strict=True), 1):
        pair = Pair(opening_of(first), (record_of(first), record_of(second)))
        yield pair_pgn(pair, *names, number, f"Gate of generation {generation.number}")
