"""A run's champions against outside engines at 40 ms a move, and the README's chart of them.

Usage: uv run --with matplotlib python benchmarks/ladder.py RUN --book FILE
Each match keeps its score beside the run, so a second call plays only what is missing.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

from fishladder_gating.ratings import Rating, RatingMatch, fit_ratings
from fishladder_process import report_of

ETHEREAL, TOGA, STOCKFISH = "Ethereal 12", "Toga II 3.0", "Stockfish 15.1"
NETLESS = "Stockfish 15.1 without its net"
ENGINES = {
    ETHEREAL: "uci:ethereal-chess",
    TOGA: "uci:toga2",
    NETLESS: "uci:stockfish,Use NNUE=false",
    STOCKFISH: "uci:stockfish",
}
# CPU-minutes, opponent and games. Each match shares a player with an earlier one.
RUNGS = [
    (10, ETHEREAL, 400),
    (30, ETHEREAL, 150),
    (30, NETLESS, 150),
    (120, NETLESS, 400),
    (120, STOCKFISH, 40),
    (2.5, ETHEREAL, 40),
    (2.5, TOGA, 40),
    (960, STOCKFISH, 400),
]
REACHED_SHARE = 0.85  # Of a budget: a run does not count Ray's daemons, or an idle core.
RULES = "--movetime=40", "--resign=700,6"


@dataclass(frozen=True)
class Played:
    minutes: float
    engine: str
    ptnml: tuple[int, ...]


def champion_at(status: dict, minutes: float) -> int:
    """A candidate's parent was the champion when it was trained, before its own gate."""
    if status["cpu_seconds"] <= 60 * minutes:
        return status["champion"]
    trained = [each for each in status["generations"] if each["cpu_seconds"] <= 60 * minutes]
    return trained[-1]["parent"]


def timed_match(
    run: Path, name: str, players: tuple[str, str], games: int, seed: int, book: Path
) -> dict:
    """Its score is kept beside the run under `name`, and a later call goes on from there."""
    state = run.with_name(f"{run.name}-matches") / f"{name}.json"
    state.parent.mkdir(exist_ok=True)
    own = f"--games={games}", f"--seed={seed}", f"--state={state}", f"--book={book}"
    return report_of("match", *players, *own, *RULES)


def play(run: Path, book: Path, most_games: int) -> list[Played]:
    status, played = report_of("status", run), []
    print("cpu_minutes,generation,opponent,games,elo,elo_error,our_ms,their_ms")
    for seed, (minutes, engine, games) in enumerate(RUNGS):
        if status["cpu_seconds"] < REACHED_SHARE * 60 * minutes:
            continue
        champion, wanted = champion_at(status, minutes), min(games, most_games)
        players = f"{run}@{champion}", ENGINES[engine]
        match = timed_match(run, f"{seed}-{champion}", players, wanted, seed, book)
        counted = 2 * sum(match["ptnml"])  # An earlier call may have played more.
        elo = round(match["elo"]), round(match["elo_error"])
        times = (round(1000 * each["seconds"] / each["moves"], 1) for each in match["players"])
        print(minutes, champion, engine, counted, *elo, *times, sep=",", flush=True)
        played.append(Played(minutes, engine, tuple(match["ptnml"])))
    return played


def rate(played: list[Played]) -> dict[float | str, Rating]:
    """Above Ethereal. The fit wants each player numbered after one that it has met."""
    numbers: dict[float | str, int] = {ETHEREAL: 0}
    matches = []
    for match in played:
        ours, theirs = (
            numbers.setdefault(key, len(numbers)) for key in (match.minutes, match.engine)
        )
        ptnml = match.ptnml if ours > theirs else match.ptnml[::-1]
        matches.append(RatingMatch(max(ours, theirs), min(ours, theirs), ptnml))
    ratings = fit_ratings(matches)
    return {key: ratings[number] for key, number in numbers.items()}


def draw(ratings: dict[float | str, Rating], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ladder"})
    figure, axes = pyplot.subplots(figsize=(7.5, 4), layout="constrained")
    for engine in filter(ratings.__contains__, ENGINES):
        axes.axhline(ratings[engine].elo, color="grey", linestyle="--", linewidth=0.8)
        place = {"transform": axes.get_yaxis_transform(), "va": "bottom", "color": "dimgrey"}
        axes.text(0.01, ratings[engine].elo + 4, engine, **place)
    marks = sorted(key for key in ratings if key not in ENGINES)
    hours = [minutes / 60 for minutes in marks]
    elos, errors = zip(*((ratings[key].elo, ratings[key].error) for key in marks), strict=True)
    axes.errorbar(hours, elos, errors, marker="o", capsize=3)
    axes.set(
        xscale="log", xlabel="CPU-hours, from piece values", xlim=(hours[0] / 4, hours[-1] * 2)
    )
    axes.set_ylabel(f"Elo above {ETHEREAL}, at 40 ms a move")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(y=0.1)
    axes.set_title("One run's champion, with 95% intervals")
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--book", type=Path, required=True)
    parser.add_argument("--chart", type=Path, default=Path("docs/ladder.svg"))
    parser.add_argument("--most-games", type=int, default=400, help="In one match.")
    options = parser.parse_args()
    played = play(options.run.resolve(), options.book, options.most_games)
    if not played:
        parser.error("the run is too short: give it five minutes on two cores")
    ratings = rate(played)
    print("\nplayer,elo_above_ethereal,elo_error")
    for player, rating in ratings.items():
        print(player, round(rating.elo), round(rating.error), sep=",")
    draw(ratings, options.chart)


if __name__ == "__main__":
    main()
