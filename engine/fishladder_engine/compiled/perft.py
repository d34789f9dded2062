"""Count the leaves of the move tree, to check move generation."""

from fishladder_engine.compiled.movegen import legal_moves
from fishladder_engine.compiled.position import make_move
from fishladder_engine.compiled.state import Search
from fishladder_engine.toolkit.bits import atomic_read
from fishladder_engine.toolkit.jit import entry, jit


@jit
def _leaves(search: Search, ply: int, move: int, depth: int) -> int:
    frame = search.stack[ply]
    frame.position = search.stack[ply - 1].position
    make_move(frame.position, move)
    if depth == 0 or atomic_read(search.stop):
        return 1
    count = legal_moves(frame.position, frame.found)
    if depth == 1:
        return count
    leaves = 0
    for slot in range(count):
        leaves += _leaves(search, ply + 1, frame.found.moves[slot], depth - 1)
    return leaves


@entry
def leaves_after(search: Search, move: int, depth: int) -> int:
    """The positions `depth` plies after a root move."""
    return _leaves(search, 1, move, depth)
