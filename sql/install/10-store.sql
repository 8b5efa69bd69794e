-- The version store.  These tables hold users' data, so nobody is granted
-- access, and they are not dumped: a restored table is collected again.

CREATE SEQUENCE statsx.version_id;

-- One row per version; StatsxHeader in src/store/version.h explains the columns.
CREATE TABLE statsx.stored_version (
    relid oid,
    version bigint,
    inherited boolean NOT NULL,
    method "char" NOT NULL,
    automatic boolean NOT NULL,
    collected_at timestamptz NOT NULL,
    row_count float8 NOT NULL,
    pages bigint NOT NULL,
    size_bytes bigint NOT NULL,
    recipe bigint NOT NULL,
    horizon xid8 NOT NULL,
    next_xid xid8 NOT NULL,
    own_xid xid NOT NULL,
    own_cid cid NOT NULL,
    rank bigint NOT NULL,
    status "char" NOT NULL,
    ranked_at timestamptz NOT NULL,
    canary_until timestamptz NOT NULL,
    first_canary boolean NOT NULL,
    complete boolean NOT NULL,
    sample_rows integer NOT NULL,
    baseline_filenode oid NOT NULL,
    baseline_pages bigint NOT NULL,
    baseline_inserted bigint NOT NULL,
    baseline_updated bigint NOT NULL,
    baseline_deleted bigint NOT NULL,
    baseline_epoch timestamptz NOT NULL,
    checked_at timestamptz NOT NULL,
    running xid[] NOT NULL,
    terms bigint[] NOT NULL,
    properties text,
    reason text,
    PRIMARY KEY (relid, version)
) USING heap;

CREATE TABLE statsx.stored_part (
    relid oid,
    version bigint,
    kind "char",
    key bigint,
    collected_at timestamptz NOT NULL,
    attnums smallint[] NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (relid, version, kind, key)
) USING heap WITH (toast_tuple_target = 8160);

-- The planner reads parts, and would pay for decompressing them.
ALTER TABLE statsx.stored_part ALTER COLUMN data SET STORAGE EXTERNAL;

-- A lock is not dumped either: it would pin the absence of statistics.
CREATE TABLE statsx.table_lock (
    rel regclass PRIMARY KEY,
    locked_at timestamptz NOT NULL
) USING heap;

-- What users have asked for is dumped, by whatever role (80-dump.sql).  So these
-- two are public, as pg_statistic_ext is; they hold no values.

CREATE TABLE statsx.table_window (
    rel regclass PRIMARY KEY,
    microseconds bigint NOT NULL CHECK (microseconds >= 0)
) USING heap;

CREATE TABLE statsx.declaration (
    rel regclass,
    declared_at timestamptz,
    kind "char",
    columns text[] COLLATE "C",
    buckets integer NOT NULL CHECK (buckets BETWEEN 0 AND 10000),
    mcv_size integer NOT NULL CHECK (mcv_size BETWEEN 0 AND 10000),
    properties text,
    PRIMARY KEY (rel, declared_at, kind, columns),
    CHECK (kind = 'h' AND pg_catalog.cardinality(columns) = 1 AND buckets > 0
           OR kind = 'g' AND pg_catalog.cardinality(columns) BETWEEN 2 AND 16)
) USING heap;

GRANT SELECT ON statsx.table_window, statsx.declaration TO PUBLIC;
