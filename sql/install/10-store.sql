-- The version store.  These tables hold users' data, so nobody is granted
-- access, and they are not dumped: a restored table is collected again.

CREATE SEQUENCE statsx.version_id;

-- One row per version; StatsxHeader in src/store/format/version.h explains the columns.
CREATE MATERIALIZED VIEW statsx.stored_version USING heap AS
SELECT * FROM statsx.present_rows('stored_version') AS (
    relid oid,
    version bigint,
    inherited boolean,
    method "char",
    automatic boolean,
    collected_at timestamptz,
    row_count float8,
    pages bigint,
    size_bytes bigint,
    spec bigint,
    horizon xid8,
    next_xid xid8,
    own_xid xid,
    own_cid cid,
    rank bigint,
    status "char",
    ranked_at timestamptz,
    canary_until timestamptz,
    canary_length bigint,
    canary_left bigint,
    first_canary boolean,
    complete boolean,
    sample_rows integer,
    baseline_filenode oid,
    baseline_pages bigint,
    baseline_inserted bigint,
    baseline_updated bigint,
    baseline_deleted bigint,
    baseline_epoch timestamptz,
    baseline_side_table oid,
    baseline_side_state bigint,
    checked_at timestamptz,
    running xid[],
    terms bigint[],
    properties text,
    reason text);
CREATE UNIQUE INDEX stored_version_pkey ON statsx.stored_version (relid, version);

CREATE MATERIALIZED VIEW statsx.stored_part USING heap WITH (toast_tuple_target = 8160) AS
SELECT * FROM statsx.present_rows('stored_part') AS (
    relid oid,
    version bigint,
    kind "char",
    key bigint,
    collected_at timestamptz,
    attnums smallint[],
    data bytea);
CREATE UNIQUE INDEX stored_part_pkey ON statsx.stored_part (relid, version, kind, key);

-- The planner reads parts, and would pay for decompressing them.  pg_stats must not show them.
ALTER MATERIALIZED VIEW statsx.stored_part
    ALTER data SET STORAGE EXTERNAL, ALTER data SET STATISTICS 0;

-- The names that a table has had, by which advise() finds the one that took its place.
CREATE MATERIALIZED VIEW statsx.former_name USING heap AS
SELECT * FROM statsx.present_rows('former_name') AS (
    rel regclass,
    schema_name text COLLATE "C",
    table_name text COLLATE "C");
CREATE UNIQUE INDEX former_name_pkey ON statsx.former_name (rel, schema_name, table_name);

-- What users have asked for is dumped, by whatever role (80-dump.sql).  So these
-- three are public, as pg_statistic_ext is; they hold no values.

CREATE MATERIALIZED VIEW statsx.table_lock USING heap AS
SELECT * FROM statsx.present_rows('table_lock') AS (
    rel regclass,
    locked_at timestamptz);
CREATE UNIQUE INDEX table_lock_pkey ON statsx.table_lock (rel);

CREATE MATERIALIZED VIEW statsx.table_window USING heap AS
SELECT * FROM statsx.present_rows('table_window') AS (
    rel regclass,
    microseconds bigint);
CREATE UNIQUE INDEX table_window_pkey ON statsx.table_window (rel);

CREATE MATERIALIZED VIEW statsx.declaration USING heap AS
SELECT * FROM statsx.present_rows('declaration') AS (
    rel regclass,
    declared_at timestamptz,
    kind "char",
    columns text[] COLLATE "C",
    buckets integer,
    mcv_size integer,
    properties text);
CREATE UNIQUE INDEX declaration_pkey ON statsx.declaration (rel, declared_at, kind, columns);

GRANT SELECT ON statsx.table_lock, statsx.table_window, statsx.declaration TO PUBLIC;
