-- The columns are explained in records.py.
CREATE TABLE facts (name TEXT PRIMARY KEY, value JSON TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE generations (
    number INTEGER PRIMARY KEY, parent INTEGER, origin TEXT, arch TEXT, sha256 TEXT, created REAL,
    verdict TEXT, ptnml JSON TEXT, bounds JSON TEXT, llr REAL, rating REAL, rating_error REAL,
    positions INTEGER, cpu_seconds REAL, device TEXT, note TEXT
);
CREATE INDEX generations_by_hash ON generations (sha256);

CREATE TABLE units (
    number INTEGER PRIMARY KEY, round INTEGER, player INTEGER, seed INTEGER, positions INTEGER,
    nodes INTEGER, chess960 BOOLEAN, sha256 TEXT, digest TEXT, signature INTEGER, size INTEGER,
    kept INTEGER, games INTEGER, cpu_seconds REAL
);
CREATE INDEX units_by_round ON units (round);
CREATE INDEX units_to_play ON units (number) WHERE sha256 IS NULL;

CREATE TABLE trainings (
    generation INTEGER PRIMARY KEY, round INTEGER, first_unit INTEGER, last_unit INTEGER,
    window_positions INTEGER, epochs REAL, learning_rate REAL, cpu_seconds REAL,
    training_losses JSON TEXT, validation_losses JSON TEXT
);

CREATE TABLE matches (
    id INTEGER PRIMARY KEY, kind TEXT, generation INTEGER, opponent INTEGER, anchor TEXT,
    max_pairs INTEGER, nodes INTEGER, seconds REAL, increment REAL, chess960 BOOLEAN,
    signature INTEGER, finished BOOLEAN, ptnml JSON TEXT, llr_path JSON TEXT
);
CREATE INDEX matches_by_generation ON matches (generation);
CREATE INDEX matches_to_play ON matches (id) WHERE NOT finished;

CREATE TABLE games (
    generation INTEGER, number INTEGER, fen TEXT, chess960 BOOLEAN, result INTEGER,
    ending INTEGER, moves BLOB, scores JSON TEXT, PRIMARY KEY (generation, number)
);

CREATE TABLE events (id INTEGER PRIMARY KEY, time REAL, level TEXT, message TEXT);

CREATE TABLE commands (
    id INTEGER PRIMARY KEY, time REAL, action TEXT, arguments JSON TEXT, applied_round INTEGER
);
CREATE INDEX commands_to_apply ON commands (id) WHERE applied_round IS NULL;
