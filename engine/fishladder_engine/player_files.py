"""Any file that is a PLAYER: a net of ours, a Stockfish 12 net, or classic weights."""

from pathlib import Path

from fishladder_engine.arch import MAX_NET_BYTES
from fishladder_engine.classic import classic_player
from fishladder_engine.errors import InputError
from fishladder_engine.netfile import net_player
from fishladder_engine.player import Player
from fishladder_engine.stockfish12 import from_stockfish12, is_stockfish


def read_player(path: Path) -> Player:
    with path.open("rb") as file:
        return file_player(file.read(MAX_NET_BYTES + 1), str(path))


def file_player(data: bytes, name: str) -> Player:
    if is_stockfish(data):
        try:
            data = from_stockfish12(data).to_bytes()
        except InputError as error:
            raise InputError(f"{name} is not a usable Stockfish 12 net: {error}") from None
    elif b"\0" not in data[:8] and b"middlegame" in data:  # A net begins with a 64-bit length.
        return classic_player(data, name)
    return net_player(data, name)
