"""From the packed pieces of a row or a sample to the engine's position."""

from fishladder_engine.compiled.position import EMPTY, Position
from fishladder_engine.toolkit.bits import squares
from fishladder_engine.toolkit.jit import inline, jit
from fishladder_trainer import rules

piece_code = inline(rules.piece_code)


@jit
def unpack(position: Position, occupancy: int, low: int, high: int) -> None:
    """Fill the board alone. `derive` can do the rest, if the pieces are possible ones."""
    for square in range(64):
        position.board[square] = EMPTY
    for number, square in enumerate(squares(occupancy)):
        position.board[square] = piece_code(low, high, number)
