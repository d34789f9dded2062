"""Scores as chances of a win, a draw and a loss."""

import math

import chess
import numpy as np

from fishladder_engine.netfile import CENTIPAWNS_PER_LOGIT
from fishladder_engine.searcher import Searcher

REACH = 2048  # Centipawns either way. Past it the game is as good as decided.
SIGMOID = 1 / (1 + np.exp(-np.arange(-REACH, REACH) / CENTIPAWNS_PER_LOGIT))
DEFAULT_DRAW_MARGIN = 200  # A level position is then drawn one time in four.


def draw_margin(searcher: Searcher, board: chess.Board) -> int:
    """The lead at which a win is as likely as not. A `+wdl` net judges it for the position."""
    if not (searcher.player.arch and searcher.player.arch.wdl):
        return DEFAULT_DRAW_MARGIN
    loss, draw, win = (searcher.evaluate(board, head=head) for head in (1, 2, 3))
    drawishness = min(draw - (win + loss) / 2, REACH) / CENTIPAWNS_PER_LOGIT
    return round(CENTIPAWNS_PER_LOGIT * math.log1p(math.exp(drawishness)))


def permille_chances(score: int, margin: int) -> tuple[int, int, int]:
    win, loss = (
        0 if lead < -REACH else 1000 if lead >= REACH else round(1000 * SIGMOID[lead + REACH])
        for lead in (score - margin, -score - margin)
    )
    return win, 1000 - win - loss, loss
