import errno
import os
import sqlite3
from contextlib import closing
from dataclasses import fields

import pytest

from fishladder_engine.errors import InputError
from fishladder_storage.files import PARTIAL_SUFFIX, write_atomically
from fishladder_storage.ledger import LedgerError
from fishladder_storage.records import Record, Unit
from fishladder_storage.run_folder import DamagedFile, RunFolder, read_verified


@pytest.fixture
def folder(tmp_path):
    folder = RunFolder(tmp_path / "a run?#%")
    with folder.locked(), folder.creating("seed = 1\n") as ledger:
        ledger.set_fact("champion", 0)
    return folder


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "net"
    write_atomically(path, b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="net"):
        write_atomically(path, b"new")
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("net", b"old")]


@pytest.mark.parametrize("kind", Record.__subclasses__())
def test_each_record_matches_its_table(folder, kind):
    with folder.ledger() as ledger:
        columns = ledger.query("SELECT name FROM pragma_table_info(?)", kind.table)
    assert [name for (name,) in columns] == [field.name for field in fields(kind)]


def test_a_transaction_is_all_or_nothing(folder):
    unit = Unit(1, 1, 0, 2**62, 100, 5, chess960=False)
    with folder.ledger(writable=True) as ledger:
        with pytest.raises(KeyboardInterrupt), ledger.transaction():
            ledger.save(unit)
            raise KeyboardInterrupt
        assert ledger.all(Unit) == []
        ledger.save(unit)
        assert ledger.all(Unit) == [unit]


def test_a_start_cut_short_counts_as_no_run(tmp_path):
    folder = RunFolder(tmp_path)
    with pytest.raises(KeyboardInterrupt), folder.locked(), folder.creating("first"):
        raise KeyboardInterrupt
    assert folder.is_new()
    with folder.locked(), folder.creating("second"):
        pass
    assert not folder.is_new()
    assert folder.config.read_text() == "second"


def test_the_lock_admits_one_and_clears_only_our_partial_files(folder):
    ours, theirs = folder.root / "nets" / f".1{PARTIAL_SUFFIX}", folder.root / "nets" / "my.tmp"
    ours.touch()
    theirs.touch()
    with folder.locked():
        assert folder.is_running()
        with pytest.raises(InputError, match="already running"), folder.locked():
            pass
    assert (folder.is_running(), ours.exists(), theirs.exists()) == (False, False, True)


def test_tokens_are_private_and_distinct(folder):
    assert {path.stat().st_mode & 0o777 for path in (folder.token, folder.read_token)} == {0o600}
    assert folder.token.read_text() != folder.read_token.read_text()


def test_a_newer_ledger_is_refused(folder):
    with closing(sqlite3.connect(folder.root / "ledger.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer fishladder"):
        folder.ledger()


@pytest.mark.parametrize("contents", [None, b"", b"not a database" * 100])
def test_a_lost_ledger_is_an_error_and_no_new_start(folder, contents):
    path = folder.root / "ledger.sqlite"
    path.unlink()
    if contents is not None:
        path.write_bytes(contents)
    assert not folder.is_new()
    with pytest.raises(LedgerError, match="restore it"):
        folder.ledger()


def test_a_damaged_net_is_never_read(folder):
    path = folder.net(folder.store_net(b"weights"))
    assert read_verified(path) == b"weights"
    path.write_bytes(b"weightz")
    with pytest.raises(DamagedFile):
        read_verified(path)
