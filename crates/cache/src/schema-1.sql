-- The project's own session is named ''.
-- A `scope` is the JSON array [framework, root, ordinal, ns, var], with null for "all".

CREATE TABLE session (
    name TEXT PRIMARY KEY,
    last_run INTEGER NOT NULL,
    last_status TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE run (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    started INTEGER NOT NULL, -- milliseconds since the Unix epoch
    ms REAL,
    status TEXT NOT NULL,
    passed INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    flaky INTEGER NOT NULL,
    bytes INTEGER NOT NULL -- of its chunks
);

CREATE TABLE chunk (
    id INTEGER PRIMARY KEY, -- the run's id * 2^20 + the chunk's place in the run
    events BLOB NOT NULL -- whole JSON lines, packed as in lz4.rs
);

CREATE TABLE namespace (
    session TEXT NOT NULL,
    scope TEXT NOT NULL,
    name TEXT NOT NULL, -- as its last run named it, with any prefix
    last_run INTEGER NOT NULL,
    ms REAL,
    tests BLOB NOT NULL, -- the JSON object {var: [marks, last run, microseconds]}, packed
    UNIQUE (session, scope)
);

CREATE TABLE outstanding (
    session TEXT NOT NULL,
    scope TEXT NOT NULL,
    prefix TEXT,
    args TEXT NOT NULL, -- a JSON array
    PRIMARY KEY (session, scope)
) WITHOUT ROWID;

CREATE TABLE passed (
    session TEXT NOT NULL,
    scope TEXT NOT NULL,
    digest TEXT NOT NULL,
    tests INTEGER NOT NULL,
    PRIMARY KEY (session, scope)
) WITHOUT ROWID;
