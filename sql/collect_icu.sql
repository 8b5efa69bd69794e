-- Extremes and distinct counts follow the column's collation.  A server without ICU skips this.
SELECT count(*) = 0 AS no_icu FROM pg_collation WHERE collname = 'en-x-icu' \gset
\if :no_icu
\quit
\endif
CREATE SCHEMA collect_icu;
SET search_path = collect_icu, public;
\set ECHO none
\i sql/include/disagreements.sql
\set ECHO all

CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE folded AS SELECT (ARRAY['Ab', 'aB', 'c'])[g % 3 + 1] COLLATE caseless AS t FROM generate_series(1, 30) g;
SELECT statsx.analyze_full('folded') > 0 AS collected;
SELECT * FROM disagreements('folded');

-- Enough distinct texts for the shortcut around the collation, in regular and irregular alphabets.
CREATE COLLATION numbered (provider = icu, locale = 'und-u-kn');
CREATE TABLE collated AS
SELECT t COLLATE "C" AS c, t AS standard, t COLLATE "en-x-icu" AS english, t COLLATE "da-x-icu" AS danish,
       t COLLATE "cs-x-icu" AS czech, t COLLATE numbered AS numbered
FROM (SELECT CASE g WHEN 39990 THEN 'aaa' WHEN 39991 THEN 'Zz' WHEN 39992 THEN '_b' WHEN 39993 THEN 'ch'
                    WHEN 39994 THEN '9' WHEN 39995 THEN 'étude'
                    ELSE CASE WHEN g % 2 = 0 THEN upper(md5(g::text)) ELSE md5(g::text) END END
      FROM generate_series(1, 40000) g) AS texts (t);
SELECT statsx.analyze_full('collated') > 0 AS collected;
SELECT * FROM disagreements('collated');

SET client_min_messages = warning;
DROP SCHEMA collect_icu CASCADE;
