-- For SQLite and PostgreSQL alike. Times are milliseconds since 1970, UTC.

CREATE TABLE suites (
    suite  TEXT PRIMARY KEY,
    writes BIGINT NOT NULL, -- how often it has been written to
    runs   BIGINT NOT NULL  -- how many runs it has ever had, which numbers them
);

-- The record: what cannot be recomputed.

-- What is searched for in a run, as its parts add up.
CREATE TABLE runs (
    suite     TEXT NOT NULL,
    id        BIGINT NOT NULL,
    name      TEXT,
    time      BIGINT NOT NULL,
    commit_id TEXT, -- only if it had no edits
    tree      TEXT,
    runner    TEXT,
    tests     BIGINT NOT NULL,
    green     BIGINT NOT NULL, -- 1 if none failed and it was not cut short
    PRIMARY KEY (suite, id)
);
CREATE UNIQUE INDEX runs_by_name ON runs (suite, name) WHERE name IS NOT NULL;
CREATE INDEX runs_by_time ON runs (suite, time, id);
CREATE INDEX runs_by_tree ON runs (suite, tree, id) WHERE tree IS NOT NULL;

-- Each recording of a run, such as a shard's. They stay apart, so that a merge can tell which it has.
CREATE TABLE parts (
    suite    TEXT NOT NULL,
    run      BIGINT NOT NULL,
    part     BIGINT NOT NULL,
    receipts BYTEA NOT NULL,
    data     BYTEA NOT NULL,
    PRIMARY KEY (suite, run, part)
);

-- Every receipt that was ever taken, so that nothing counts twice or returns after it was pruned.
CREATE TABLE receipts (suite TEXT NOT NULL, receipt BYTEA NOT NULL, PRIMARY KEY (suite, receipt));

-- The names of the tests, a fixed number to a row. A test's place is its number in `parts.data`.
CREATE TABLE tests (
    suite TEXT NOT NULL,
    chunk BIGINT NOT NULL,
    data  BYTEA NOT NULL,
    PRIMARY KEY (suite, chunk)
);

-- What each test covers or reveals.
CREATE TABLE matrices (
    suite TEXT NOT NULL,
    role  TEXT NOT NULL, -- 'coverage' or 'faults'
    name  TEXT NOT NULL,
    time  BIGINT NOT NULL,
    data  BYTEA NOT NULL,
    PRIMARY KEY (suite, role, name)
);

-- The coverage map, the ledger of passes, the lessons, and what the last selection left out.
CREATE TABLE documents (
    suite TEXT NOT NULL,
    name  TEXT NOT NULL,
    data  BYTEA NOT NULL,
    PRIMARY KEY (suite, name)
);

-- What the shards of a build are split by. A snapshot is named after its first build, and expires.
CREATE TABLE builds (
    suite    TEXT NOT NULL,
    build    TEXT NOT NULL,
    snapshot TEXT NOT NULL,
    PRIMARY KEY (suite, build)
);
CREATE TABLE snapshots (
    suite    TEXT NOT NULL,
    snapshot TEXT NOT NULL,
    time     BIGINT NOT NULL,
    code     TEXT,
    shards   BIGINT NOT NULL,
    data     BYTEA NOT NULL,
    PRIMARY KEY (suite, snapshot)
);
CREATE TABLE started_shards (
    suite    TEXT NOT NULL,
    snapshot TEXT NOT NULL,
    shard    BIGINT NOT NULL,
    PRIMARY KEY (suite, snapshot, shard)
);

-- Derived from the runs, and rebuilt when missing or of another version.

CREATE TABLE folds (
    suite     TEXT NOT NULL,
    slot      BIGINT NOT NULL, -- 0: all runs; 1: a checkpoint some runs back
    version   BIGINT NOT NULL,
    last_time BIGINT NOT NULL,
    last_run  BIGINT NOT NULL,
    data      BYTEA NOT NULL,
    PRIMARY KEY (suite, slot)
);
CREATE TABLE summaries (
    suite TEXT NOT NULL,
    slot  BIGINT NOT NULL,
    chunk BIGINT NOT NULL,
    data  BYTEA NOT NULL,
    PRIMARY KEY (suite, slot, chunk)
);
