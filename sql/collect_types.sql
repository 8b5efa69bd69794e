-- For every kind of type, a full collection agrees with SQL's own answers.
CREATE SCHEMA collect_types;
SET search_path = collect_types, public;
CREATE EXTENSION citext SCHEMA collect_types;

\set ECHO none
\i sql/include/disagreements.sql
\set ECHO all

CREATE TYPE mood AS ENUM ('low', 'high');
ALTER TYPE mood ADD VALUE 'middle' BEFORE 'high';
CREATE TYPE pair AS (n int, t text);
CREATE DOMAIN code AS varchar(8) CHECK (VALUE <> '');

-- Equal values that differ in their bytes, and unequal ones whose core hashes collide.
CREATE TABLE equal_values AS
SELECT (ARRAY[1.0, 1.00, -1, 0, 0.000, 'NaN', 'Infinity', '-Infinity', 1e-300, -1e300]::numeric[])[g % 10 + 1] AS n,
       (ARRAY[0, '-0', 'NaN', '-NaN', 'Infinity', -1.5]::float8[])[g % 6 + 1] AS f8,
       (ARRAY[0, '-0', 'NaN', -2]::float4[])[g % 4 + 1] AS f4,
       (ARRAY['a', 'a ', 'b  ', '']::bpchar[])[g % 4 + 1] AS padded,
       (ARRAY['Ab', 'aB', 'c']::citext[])[g % 3 + 1] AS ci,
       (ARRAY['1 day', '24 hours', '-1 day']::interval[])[g % 3 + 1] AS i,
       to_jsonb(g % 7 - 3) AS j,
       ARRAY[(g % 5)::bigint << 32 | g % 5] AS folded
FROM generate_series(1, 420) g;
SELECT statsx.analyze_full('equal_values') > 0 AS collected;
SELECT * FROM disagreements('equal_values');

-- Every storage class and alignment, with NULLs, a dropped column and columns added later.
CREATE TABLE layouts AS
SELECT g % 2 = 0 AS b, nullif(g % 100 - 50, 7)::int2 AS i2, 'gone'::text AS dropped,
       chr(97 + g % 26)::"char" AS c, nullif(g - 1000, 5)::int8 * 5000000000 AS i8,
       nullif(repeat('x', g % 200), 'xxx') AS t, (g::bigint * 2000000)::oid AS o, md5(g::text)::uuid AS u,
       date '1999-12-01' + g AS d, (g - 900)::money AS m, ('n' || g)::name AS nm,
       (ARRAY['low', 'middle', 'high']::mood[])[g % 4] AS e, (g % 9, 'p')::pair AS p,
       ('c' || g % 11)::code AS dom, int4send(-g) AS by, ('10.0.0.' || g % 250)::inet AS ip,
       (g % 16)::bit(4) AS bits, ((g - 1000) * 12.345)::numeric AS n, time '00:00' + g * interval '1 s' AS tm
FROM generate_series(1, 2000) g;
ALTER TABLE layouts DROP dropped, ADD later int DEFAULT 5, ADD later_text text DEFAULT 'old', ADD later_null int;
INSERT INTO layouts (later, later_text, later_null) VALUES (6, 'new', 1), (NULL, NULL, NULL);
DELETE FROM layouts WHERE i2 = 49;
UPDATE layouts SET t = repeat('z', 100000) WHERE i2 = 48;
SELECT statsx.analyze_full('layouts') > 0 AS collected;
SELECT * FROM disagreements('layouts');
SELECT data_size = (SELECT sum(octet_length(t)) FROM layouts) AS size_is_exact
FROM statsx.column_statistics WHERE relid = 'layouts'::regclass AND attname = 't';

-- A long pass recognizes a column's few values by their last bytes, and counts others in arrears.
CREATE TABLE long_pass AS
SELECT nullif(right('abcdefghijklmnopqrstuvwxyz', g * g % 23), 'z') AS suffix,
       rpad(chr(97 + g % 7), 15, 'x') AS widest_short, rpad(chr(97 + g % 7), 16, 'x') AS narrowest_long,
       repeat('y', g % 3 * 100) AS long_header, round(g % 4 * 1.0, g % 3) AS scale,
       ('a' || repeat(' ', g % 3))::bpchar AS padded, jsonb_build_array(g % 3) AS document,
       (g % CASE WHEN g < 30000 THEN 5 ELSE 500 END)::text AS more_later,
       nullif(g % 97, 3) AS number, CASE g WHEN 39999 THEN -1 WHEN 40000 THEN 9 ELSE 0 END AS last_rows
FROM generate_series(1, 40000) g;
SELECT statsx.analyze_full('long_pass') > 0 AS collected;
SELECT * FROM disagreements('long_pass');

-- Types with no order or no equality, a table with no rows, and one with no columns.
CREATE TABLE unordered AS
SELECT json_build_array(g % 3) AS j, CASE WHEN g > 25 THEN point(g % 4, 0) END AS p, (g % 5)::text::xid AS x,
       ARRAY[point(g, g)] AS points
FROM generate_series(1, 100) g;
SELECT statsx.analyze_full('unordered') > 0 AS collected;
SELECT * FROM statsx.show_stats('unordered');
SELECT estimate('SELECT * FROM unordered WHERE p IS NULL') AS nulls,
       estimate($$SELECT * FROM unordered WHERE x = '3'$$) AS equal;
CREATE TABLE no_rows (a int, t text);
CREATE TABLE no_columns AS SELECT FROM generate_series(1, 3);
SELECT statsx.analyze_full('no_rows') > 0 AS collected, statsx.analyze_full('no_columns') > 0 AS collected;
SELECT * FROM statsx.show_stats('no_rows') UNION ALL SELECT * FROM statsx.show_stats('no_columns');

SET client_min_messages = warning;
DROP SCHEMA collect_types CASCADE;
