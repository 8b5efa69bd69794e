-- No clause makes planning slow.  Work is shown by the calls that a function gets, never by time.
CREATE SCHEMA costly;
SET search_path = costly, public;

CREATE TABLE message AS
SELECT i AS id, i % 50 AS thread, repeat('a', 30) || i AS title FROM generate_series(1, 5000) i;
CREATE TABLE thread AS SELECT i AS id FROM generate_series(0, 49) i;
ANALYZE message, thread;
SELECT statsx.analyze_full('message') AS a, statsx.analyze_full('thread') AS b \gset

-- A session's advisory locks outlive any rollback, so seen() leaves one for each call.
CREATE FUNCTION seen(value anyelement) RETURNS anyelement LANGUAGE plpgsql IMMUTABLE COST 20
AS $$ BEGIN PERFORM pg_advisory_lock_shared(72); RETURN value; END $$;
CREATE FUNCTION calls(query text) RETURNS int LANGUAGE plpgsql SET client_min_messages = error AS $$
DECLARE
    n int := 0;
BEGIN
    PERFORM estimate(query);
    WHILE pg_advisory_unlock_shared(72) LOOP
        n := n + 1;
    END LOOP;
    RETURN n;
END $$;

-- A clause runs on many rows if its constant is small, and on none if it is large.
CREATE VIEW constants AS
SELECT size, kind, format(clause, value) AS clause
FROM unnest('{3, 3000}'::int[]) size,
     LATERAL (SELECT array_agg(-i) AS ids FROM generate_series(1, size) i) list,
     LATERAL (VALUES
         ('array', 'ARRAY[seen(id), thread] && %L', ids::text),
         ('function', 'array_position(%L::int[], seen(id)) > 0', ids::text),
         ('jsonb', '%L::jsonb @> to_jsonb(seen(id))', to_jsonb(ids)::text),
         ('regex', 'seen(title) ~ %L', array_to_string(ids, '|')),
         ('patterns', 'seen(title) LIKE ANY (%L)', ARRAY[array_to_string(ids, '%')]::text),
         ('tsquery', 'array_to_tsvector(ARRAY[seen(title)]) @@ %L', array_to_string(ids, '|')),
         ('text', 'strpos(%L, seen(title)) > 0', ids::text),
         ('numeric', 'seen(id) * %L::numeric < 0', repeat('1234567890', size)),
         ('result', 'length(lpad(seen(title), %s)) = 0', (size * 100)::text)
     ) v (kind, clause, value);
SELECT kind,
       sum(calls('SELECT * FROM message WHERE ' || clause)) FILTER (WHERE size = 3) >= 500 AS small,
       sum(calls('SELECT * FROM message WHERE ' || clause)) FILTER (WHERE size > 3) AS in_filter,
       sum(calls(format('SELECT 1 FROM message GROUP BY (%s)::int', clause))) FILTER (WHERE size > 3) AS in_group,
       sum(calls('SELECT * FROM message JOIN thread t (n) ON n = thread WHERE ' || clause))
           FILTER (WHERE size > 3) AS in_join
FROM constants GROUP BY kind ORDER BY kind;

-- Core runs an operator on each MCV, so one with a large constant sees no more than stock has.
CREATE TABLE skewed AS SELECT i % (1 + i % 7 * 300) AS k FROM generate_series(1, 50000) i;
ANALYZE skewed;
SELECT statsx.analyze_full('skewed') AS a \gset
CREATE FUNCTION among(int, int[]) RETURNS boolean LANGUAGE plpgsql IMMUTABLE STRICT COST 20
AS $$ BEGIN RETURN seen($1) = ANY ($2); END $$;
CREATE OPERATOR <<<< (FUNCTION = among, LEFTARG = int, RIGHTARG = int[], RESTRICT = matchingsel);
SET statsx.enable_row_estimates = off;
SELECT calls(format('SELECT * FROM skewed WHERE k <<<< %L', array_fill(0, ARRAY[3]))) > 500 AS small,
       calls(format('SELECT * FROM skewed WHERE k <<<< %L', array_fill(0, ARRAY[3000]))) <= 250 AS large;
RESET statsx.enable_row_estimates;

-- A large parameter counts as a large constant.
PREPARE overlapping(int[]) AS SELECT * FROM message WHERE ARRAY[seen(id)] && $1;
SELECT calls('EXECUTE overlapping(ARRAY[0])') >= 500 AS small,
       calls('EXECUTE overlapping(array_fill(0, ARRAY[3000]))') AS large;

-- Large results are paid for as they turn up.
SELECT calls('SELECT * FROM message WHERE cardinality(array_fill(seen(id), ARRAY[100000])) = 0')
       BETWEEN 1 AND 30 AS few;

-- What no count foresees is stopped, and nothing more is run for that plan.
CREATE FUNCTION spin(n int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 1
AS $$ BEGIN LOOP END LOOP; END $$;
SELECT calls('SELECT * FROM message WHERE spin(seen(id)) AND spin(seen(thread))') AS endless;
SELECT calls(format('SELECT * FROM message WHERE seen(title) ~ %L', pattern)) AS backtracking,
       calls(format('SELECT * FROM message WHERE seen(title) ~ (%L || thread)', pattern)) AS computed
FROM (VALUES ('^(.*)(.*)(.*)(.*)(.*)(.*)(.*)\1\2\3\4\5\6\7$|x')) v (pattern);
SELECT q_error('SELECT * FROM message WHERE id % 50 = thread') AS next_plan;

SET client_min_messages = warning;
DROP SCHEMA costly CASCADE;
