"""The hash table. An entry is one 64-bit word, so threads can share it without locks.

From the top: 16 bits of key, 16 of score, 16 of move, 8 of depth, 5 of age, one for
having been on the principal variation, and 2 of bound.
"""

from fishladder_engine.compiled.state import MATE_BOUND, HashTable, Search
from fishladder_engine.toolkit.bits import int64s_at, prefetch
from fishladder_engine.toolkit.jit import inline

LOWER, UPPER, EXACT = 1, 2, 3
WAS_PV = 4
AGES = 32
KEPT_IF_DEEPER_BY = 4


@inline
def _address(table: HashTable, key: int) -> int:
    return table.address + 8 * ((key & 0x7FFFFFFF) * table.slots >> 31)


@inline
def prefetch_entry(table: HashTable, key: int) -> None:
    prefetch(int64s_at(_address(table, key)), 0)


@inline
def probe(table: HashTable, key: int) -> int:
    """The position's entry, or 0, which has no move and no bound."""
    stored: int = int64s_at(_address(table, key))[0]
    return stored if stored >> 48 == key >> 48 else 0


@inline
def stored_move(stored: int) -> int:
    return stored >> 16 & 0xFFFF


@inline
def stored_depth(stored: int) -> int:
    return stored >> 8 & 0xFF


@inline
def _shift_mate(score: int, plies: int) -> int:
    if abs(score) < MATE_BOUND:
        return score
    return score + plies if score > 0 else score - plies


@inline
def stored_score(stored: int, ply: int) -> int:
    return _shift_mate(stored << 16 >> 48, -ply)


@inline
def settles(stored: int, score: int, threshold: int) -> bool:
    """Whether the stored bound proves on which side of the threshold the true score is."""
    return stored & (LOWER if score >= threshold else UPPER) != 0


@inline
def save(search: Search, key: int, move: int, score: int, depth: int, bound: int, ply: int) -> None:
    slot = int64s_at(_address(search.table if depth else search.near_table, key))
    old = slot[0]
    is_recent = old >> 3 & AGES - 1 == search.age
    if is_recent and bound & EXACT != EXACT and stored_depth(old) >= depth + KEPT_IF_DEEPER_BY:
        return
    if not move and old >> 48 == key >> 48:
        move = stored_move(old)
    contents = (_shift_mate(score, ply) & 0xFFFF) << 32 | move << 16 | depth << 8
    slot[0] = key >> 48 << 48 | contents | search.age << 3 | bound
