-- What a worker is to do for a transaction that could not wait.  StatsxPending in
-- src/store/pending.h explains the columns.
CREATE MATERIALIZED VIEW statsx.pending_change USING heap AS
SELECT * FROM statsx.present_rows('pending_change') AS (
    relid oid,
    xid bigint,
    kind "char",
    argument bigint,
    noted_at timestamptz);
CREATE UNIQUE INDEX pending_change_pkey ON statsx.pending_change (relid, xid, kind, argument);
