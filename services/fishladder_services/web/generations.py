"""One generation: its gate, its training, its rating matches and its games."""

from dataclasses import dataclass

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from fishladder_engine.limits import Ending
from fishladder_gating.pentanomial import Estimate, estimate
from fishladder_gating.sprt import LOWER_LLR, UPPER_LLR
from fishladder_services.games import gate_pgn, opening_of, record_of
from fishladder_services.web.site import Number, ThisSite
from fishladder_storage.ledger import NotFound
from fishladder_storage.records import Game, Generation, Match, Training

_GAMES_LISTED = 1000
_PGN = "application/x-chess-pgn"

router = APIRouter(prefix="/api/generations/{number}", tags=["generations"])


@dataclass
class MatchReport:
    match: Match
    estimate: Estimate | None  # None before the first pair.


@dataclass
class DataSource:
    """The part of a training window that one champion played, at one node limit."""

    player: int
    nodes: int
    games: int
    positions: int


@dataclass
class GenerationReport:
    generation: Generation
    gate: MatchReport | None
    rating_matches: list[MatchReport]
    training: Training | None
    data: list[DataSource]
    regressions: list[str]
    llr_bounds: tuple[float, float] = (LOWER_LLR, UPPER_LLR)


@dataclass
class GameTitle:
    number: int
    white: int  # A generation, as is `black`.
    black: int
    result: int  # 1, 0 or -1, for White.
    ending: str
    plies: int


@dataclass
class Ply:
    san: str
    uci: str
    fen: str  # After the move.
    score: int  # Centipawns for White.


@dataclass
class Replay:
    title: GameTitle
    fen: str
    moves: list[Ply]


@router.get("")
def generation(site: ThisSite, number: Number) -> GenerationReport:
    """Everything that the ledger holds about a generation, but its games."""
    with site.folder.ledger() as ledger, ledger.transaction("DEFERRED"):
        found = ledger.generation(number)
        reports = [
            MatchReport(match, estimate(tuple(match.ptnml)) if any(match.ptnml) else None)
            for match in ledger.all(Match, "WHERE generation = ? ORDER BY id", number)
        ]
        training = ledger.first(Training, "WHERE generation = ?", number)
        sources = ledger.query(
            "SELECT player, nodes, sum(games), sum(kept) FROM units WHERE number BETWEEN ? AND ? "
            "GROUP BY 1, 2 ORDER BY 1 DESC",
            *((training.first_unit, training.last_unit) if training else (0, 0)),
        )
        return GenerationReport(
            generation=found,
            gate=next((report for report in reports if report.match.kind == "gate"), None),
            rating_matches=[report for report in reports if report.match.kind != "gate"],
            training=training,
            data=[DataSource(*source) for source in sources],
            regressions=ledger.fact("regressions", {}).get(str(number), []),
        )


@router.get("/games")
def games(site: ThisSite, number: Number) -> list[GameTitle]:
    """The stored games of its gate, up to 1,000."""
    candidate, stored = _gate_games(site, number, f"ORDER BY number LIMIT {_GAMES_LISTED}")
    return [_title(candidate, game) for game in stored]


@router.get(
    "/games.pgn", response_class=StreamingResponse, responses={200: {"content": {_PGN: {}}}}
)
def games_as_pgn(site: ThisSite, number: Number) -> StreamingResponse:
    """All the stored games of its gate, with scores."""
    headers = {"Content-Disposition": f'attachment; filename="gate-{number}.pgn"'}
    return StreamingResponse(
        gate_pgn(*_gate_games(site, number, "ORDER BY number")), 200, headers, _PGN
    )


@router.get("/games/{game}")
def replay(site: ThisSite, number: Number, game: Number) -> Replay:
    """One game, with the position and the score after each move."""
    candidate, stored = _gate_games(site, number, "AND number = ?", game)
    if not stored:
        raise NotFound(f"gate {number} has no stored game {game}")
    board, record, plies = opening_of(stored[0]), record_of(stored[0]), []
    for move, score in zip(record.moves, record.scores, strict=True):
        white_score = score if board.turn else -score
        plies.append(Ply(board.san_and_push(move), move.uci(), board.fen(), white_score))
    return Replay(_title(candidate, stored[0]), stored[0].fen, plies)


def _gate_games(
    site: ThisSite, number: int, clauses: str, *parameters: int
) -> tuple[Generation, list[Game]]:
    with site.folder.ledger() as ledger:
        candidate = ledger.generation(number)
        return candidate, ledger.all(Game, f"WHERE generation = ? {clauses}", number, *parameters)


def _title(candidate: Generation, game: Game) -> GameTitle:
    seats = candidate.number, candidate.parent or 0
    white, black = seats[game.number % 2], seats[1 - game.number % 2]
    ending = Ending(game.ending).name.lower().replace("_", " ")
    return GameTitle(game.number, white, black, game.result, ending, len(game.scores))
