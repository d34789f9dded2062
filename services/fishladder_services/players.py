"""PLAYER, as users write it: a name, a net file, a run or `uci:COMMAND`, then `,NAME=VALUE`s."""

import os
import re
import shlex
import shutil
from dataclasses import replace
from importlib import resources
from pathlib import Path

from fishladder_engine.arch import Arch
from fishladder_engine.errors import InputError
from fishladder_engine.player import CLASSIC, MATERIAL, OutsideEngine, Player
from fishladder_services.remote import RemoteRun, is_url
from fishladder_storage.ledger import NotFound
from fishladder_storage.records import Generation
from fishladder_storage.run_folder import RunFolder, read_verified

_BUILT_IN = {"material": MATERIAL, "classic": CLASSIC}
_RANDOM_ARCH = Arch("piece", 64)
_OPTION_START = re.compile(r",(?=[^,=]+=)")  # Other commas belong to a path or a value.
_GENERATION = re.compile(r"(.+)@([0-9]{1,9})")
_SPELLINGS = "shipped, material, classic, random, a net file, a run, FOLDER@N, a URL or uci:COMMAND"


def resolve_player(text: str) -> Player | OutsideEngine:
    is_path = os.path.exists(text)  # noqa: PTH110  `Path.exists` fails on a text too long for a name.
    source, *assignments = [text] if is_path else _OPTION_START.split(text)
    options = {
        name.strip(): value.strip() for name, _, value in (a.partition("=") for a in assignments)
    }
    if source.startswith("uci:"):
        return _outside_engine(source.removeprefix("uci:"), options)
    player = _own_player(source)
    if not options:
        return player
    from fishladder_engine.margins import with_margins

    return with_margins(player, options)


def resolve_own_player(text: str) -> Player:
    player = resolve_player(text)
    if isinstance(player, OutsideEngine):
        raise InputError(f"{text} is an outside engine; only fishladder's own players serve here")
    return player


def generation_player(folder: RunFolder, generation: Generation, name: str = "") -> Player:
    name = name or f"generation {generation.number}"
    if generation.sha256:
        from fishladder_engine.player_files import file_player

        return file_player(read_verified(folder.net(generation.sha256)), name)
    if generation.arch not in _BUILT_IN:
        raise NotFound(f"generation {generation.number} has no net: {generation.note}")
    return replace(_BUILT_IN[generation.arch], name=name)


def _outside_engine(command_line: str, options: dict[str, str]) -> OutsideEngine:
    try:
        program, *arguments = shlex.split(command_line)
    except ValueError as error:
        raise InputError(f"uci:{command_line} is no command; write uci:PROGRAM") from error
    # Debian keeps its engines in a folder that is on few PATHs.
    found = shutil.which(program) or shutil.which(program, path="/usr/games")
    if not found:
        raise InputError(f"uci:{command_line}: there is no program {program!r} to run")
    name = ",".join([Path(program).name, *(f"{key}={value}" for key, value in options.items())])
    return OutsideEngine(name, (str(Path(found).absolute()), *arguments), tuple(options.items()))


def _own_player(source: str) -> Player:
    if source in _BUILT_IN:
        return _BUILT_IN[source]
    from fishladder_engine.netfile import net_player, random_net
    from fishladder_engine.player_files import file_player, read_player

    if source == "random":
        return net_player(random_net(_RANDOM_ARCH, 0), "random")
    if source == "shipped":
        net = resources.files("fishladder_engine") / "shipped.safetensors"
        return net_player(net.read_bytes(), source)
    if Path(source).is_file():
        return read_player(Path(source))
    numbered = _GENERATION.fullmatch(source) if not Path(source).exists() else None
    run, number = (numbered[1], int(numbered[2])) if numbered else (source, None)
    if is_url(run):
        return file_player(RemoteRun(run).net(number), source)
    if not Path(run).is_dir():
        raise InputError(f"{source!r} is no player: name {_SPELLINGS}")
    folder = RunFolder(Path(run))
    with folder.ledger() as ledger:
        generation = ledger.champion() if number is None else ledger.generation(number)
    return generation_player(folder, generation, f"{run.rstrip('/')}@{generation.number}")
