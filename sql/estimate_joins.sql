-- Joins are estimated from the samples and frequent values of their tables.
CREATE SCHEMA joins;
SET search_path = joins, public;

-- Each case shows that stock is off by more than "missed", and that statsx is within "bound".
CREATE FUNCTION verdict(query text, missed float8 DEFAULT 2, bound float8 DEFAULT 1.3) RETURNS text
LANGUAGE sql RETURN CASE
    WHEN stock_q_error(query) <= missed THEN 'stock is right too'
    WHEN q_error(query) > bound THEN 'off by ' || q_error(query)
    ELSE 'ok' END;

-- The first ten vendors are large, and write half of all invoices.  The last 200 write none.
CREATE TABLE vendor AS
SELECT i::int8 AS id, ('vendor ' || i)::varchar AS name, i <= 10 AS large, i % 5 AS region
FROM generate_series(1, 500) i;
ALTER TABLE vendor ADD PRIMARY KEY (id), ADD UNIQUE (name);
CREATE TABLE invoice AS
SELECT i AS id, v AS vendor_id, 'vendor ' || v AS vendor_name, i / 100 AS batch, v <= 10 AS audited
FROM generate_series(1, 6000) i, LATERAL (SELECT CASE WHEN i % 2 = 0 THEN 1 + i / 2 % 10 ELSE 11 + i / 2 % 290 END) k (v);
ALTER TABLE invoice ADD PRIMARY KEY (batch, id), ADD FOREIGN KEY (vendor_id) REFERENCES vendor;
CREATE INDEX ON invoice (vendor_id);
CREATE TABLE line AS
SELECT batch, id AS invoice_id, n FROM invoice, generate_series(1, CASE WHEN audited THEN 4 ELSE 1 END) n;
CREATE TABLE contact AS
SELECT id AS vendor_id, n FROM vendor, generate_series(1, CASE WHEN large THEN 20 ELSE 1 END) n;
ANALYZE vendor, invoice, line, contact;
SELECT count(statsx.analyze_full(t)) FROM unnest('{vendor, invoice, line, contact}'::regclass[]) t;

CREATE TABLE cases (name text, query text);
INSERT INTO cases VALUES
    ('composite key', 'SELECT 1 FROM invoice i JOIN line l ON (l.batch, l.invoice_id) = (i.batch, i.id)'),
    ('heavy keys', 'SELECT 1 FROM invoice JOIN vendor v ON v.id = vendor_id WHERE large'),
    ('light keys', 'SELECT 1 FROM invoice JOIN vendor v ON v.id = vendor_id WHERE v.id > 290'),
    ('one heavy key', $$SELECT 1 FROM invoice JOIN vendor v ON v.id = vendor_id WHERE name LIKE '% 3'$$),
    ('text and varchar', 'SELECT 1 FROM invoice JOIN vendor ON name = vendor_name WHERE large'),
    ('filters on both sides', 'SELECT 1 FROM invoice JOIN vendor v ON v.id = vendor_id WHERE large AND audited'),
    ('many to many', 'SELECT 1 FROM invoice JOIN contact USING (vendor_id) WHERE NOT audited'),
    ('self-join', 'SELECT 1 FROM contact a JOIN contact b USING (vendor_id) WHERE a.n = 7'),
    ('star', 'SELECT 1 FROM invoice JOIN contact USING (vendor_id) JOIN vendor v ON v.id = vendor_id WHERE large'),
    ('chain', 'SELECT 1 FROM vendor v JOIN invoice i ON v.id = vendor_id
               JOIN line l ON (l.batch, l.invoice_id) = (i.batch, i.id) WHERE large'),
    ('four tables', 'SELECT 1 FROM vendor v JOIN invoice i ON v.id = i.vendor_id JOIN contact c ON c.vendor_id = v.id
                     JOIN line l ON (l.batch, l.invoice_id) = (i.batch, i.id) WHERE large AND c.n < 3 AND l.n = 2'),
    ('beside a subquery', 'SELECT 1 FROM invoice JOIN vendor v ON v.id = vendor_id, generate_series(1, 3) WHERE large'),
    ('grouped by the key', 'SELECT 1 FROM invoice JOIN vendor v ON v.id = vendor_id WHERE large GROUP BY vendor_id'),
    ('semi', 'SELECT 1 FROM invoice WHERE vendor_id IN (SELECT id FROM vendor WHERE large)'),
    ('semi, few keys', 'SELECT 1 FROM vendor v WHERE EXISTS (SELECT FROM invoice WHERE vendor_id = v.id AND audited)'),
    ('semi on a join', 'SELECT 1 FROM invoice i JOIN line l ON (l.batch, l.invoice_id) = (i.batch, i.id)
                        WHERE vendor_id IN (SELECT id FROM vendor WHERE large)'),
    ('anti', 'SELECT 1 FROM vendor v WHERE v.id < 320 AND NOT EXISTS (SELECT FROM invoice WHERE vendor_id = v.id)'),
    ('anti, composite', 'SELECT 1 FROM invoice i WHERE audited AND NOT EXISTS
                         (SELECT FROM line l WHERE (l.batch, l.invoice_id) = (i.batch, i.id) AND n = 1 + 3)'),
    ('left', 'SELECT vendor_id FROM vendor v LEFT JOIN invoice ON vendor_id = v.id WHERE large'),
    ('left, unmatched', 'SELECT 1 FROM vendor v LEFT JOIN invoice i ON vendor_id = v.id WHERE i.batch IS NULL'),
    ('right, composite', 'SELECT n FROM line l RIGHT JOIN invoice i ON (l.batch, l.invoice_id) = (i.batch, i.id)'),
    ('full', 'SELECT 1 FROM (SELECT * FROM contact WHERE n > 1) c FULL JOIN invoice USING (vendor_id)');
SELECT name, verdict(query) FROM cases;

-- The genetic search builds each join many times, and arrives at the same counts.
SET geqo_threshold = 2;
SELECT name, verdict(query) FROM cases WHERE name IN ('star', 'chain', 'four tables', 'semi on a join');
RESET geqo_threshold;

-- The inner scan of a nested loop expects the rows of the keys that it will be asked for.
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET enable_material = off;
SET enable_memoize = off;
SELECT top_node('SELECT i.* FROM vendor v JOIN invoice i ON v.id = vendor_id WHERE large AND region = 1')
       #>> '{Plans,1,Plan Rows}' AS rows_per_loop;
RESET enable_hashjoin;
RESET enable_mergejoin;
RESET enable_material;
RESET enable_memoize;

-- Where the samples cannot know better, core's estimate stands.
SELECT estimate(q) = stock_estimate(q) AS as_stock
FROM (VALUES ('SELECT 1 FROM vendor a JOIN vendor b ON a.id + 1 = b.id'),
             ('SELECT 1 FROM vendor a JOIN vendor b ON a.id < b.id'),
             ('SELECT 1 FROM vendor a JOIN generate_series(1, 10) g ON a.id = g')) v (q);

-- Samples of a tenth of the larger tables: frequent values and distinct counts take over.
SET statsx.stored_sample_rows = 1000;
SELECT count(statsx.analyze_full(t)) FROM unnest('{invoice, line}'::regclass[]) t;
SELECT name, q_error(query) FROM cases WHERE name <> 'anti, composite' AND q_error(query) > 1.6;

-- A foreign key finds every row, however thin the samples of both sides.
CREATE TABLE parent AS SELECT i AS id FROM generate_series(1, 30000) i;
CREATE TABLE child AS SELECT i AS parent_id FROM generate_series(1, 20000) i;
SELECT count(statsx.analyze_full(t)) FROM unnest('{parent, child}'::regclass[]) t;
SELECT q_error('SELECT 1 FROM child JOIN parent ON id = parent_id') < 1.1 AS inner_join,
       estimate('SELECT 1 FROM child WHERE NOT EXISTS (SELECT FROM parent WHERE id = parent_id)') < 400 AS no_orphans,
       q_error('SELECT 1 FROM parent a JOIN parent b USING (id)') < 1.1 AS self_join;
RESET statsx.stored_sample_rows;

-- Equal values match whatever their representation, and other notions of equality are left alone.
CREATE TABLE price AS SELECT (i % 20)::numeric(6, 2) AS amount, (i % 20)::text::char(4) AS code FROM generate_series(1, 2000) i;
CREATE TABLE band AS SELECT i::numeric AS amount, i::text::char(6) AS code, i::varchar AS label, i < 20 AS used
                     FROM generate_series(0, 399) i;
ANALYZE price, band;
SELECT count(statsx.analyze_full(t)) FROM unnest('{price, band}'::regclass[]) t;
SELECT verdict('SELECT 1 FROM price JOIN band USING (amount) WHERE used') AS numerics,
       verdict('SELECT 1 FROM price JOIN band USING (code) WHERE used') AS padded,
       q_error('SELECT 1 FROM price p JOIN band b ON p.code = b.label') < 1.3 AS mixed;

-- Samples and their key indexes stay within the cache's bound, and a lookup by key loads none.
CREATE VIEW cached AS
SELECT coalesce(sum(total_bytes), 0) / 1024 AS kb FROM pg_backend_memory_contexts
WHERE name IN ('statsx table', 'statsx version', 'statsx key map', 'statsx part');
SET statsx.cache_size = '100kB';
SELECT q_error('SELECT 1 FROM child JOIN parent ON id = parent_id') < 1.1 AS estimated;
SELECT kb <= 100 AS bounded FROM cached;
CREATE TABLE account AS SELECT i AS id, i % 5000 AS branch FROM generate_series(1, 20000) i;
ALTER TABLE account ADD PRIMARY KEY (id);
SELECT statsx.analyze_full('account') \gset
SELECT estimate('TABLE account');
RESET statsx.cache_size;
SELECT used_bytes AS before_lookup FROM statsx.shared_cache \gset
SELECT estimate('SELECT * FROM account WHERE id = 5 AND branch % 2 = 1');
SELECT used_bytes AS after_lookup FROM statsx.shared_cache \gset
SELECT estimate('SELECT * FROM account WHERE id < 5 AND branch % 2 = 1');
SELECT :after_lookup - :before_lookup < 100000 AS no_sample, used_bytes > :after_lookup + 200000 AS sample
FROM statsx.shared_cache;

-- Past the limits on key columns, equalities and tables, the rest is left to core.
SELECT string_agg('i AS c' || n, ', ') AS columns FROM generate_series(1, 70) n \gset
CREATE TABLE wide AS SELECT :columns FROM generate_series(1, 50) i;
CREATE TABLE narrow AS SELECT c1, c2 FROM wide;
SELECT statsx.analyze_full('wide') AS a, statsx.analyze_full('narrow') AS b \gset
SELECT estimate(format('SELECT 1 FROM wide a JOIN wide b USING (%s)', string_agg('c' || n, ', ') FILTER (WHERE n <= 8))) AS longest_key,
       estimate('SELECT 1 FROM wide a NATURAL JOIN wide b') <= 50 AS longer,
       estimate('SELECT a.c1 FROM wide a NATURAL LEFT JOIN wide b') AS outer_join,
       estimate('SELECT 1 FROM narrow t0' || string_agg(format(' JOIN narrow t%s ON t%1$s.c1 = t%2$s.c2', n, n - 1), '')) AS many_tables
FROM generate_series(1, 70) n;

-- A join that is pruned to an unusual partition is estimated from that partition.
CREATE TABLE token (corpus int, word int) PARTITION BY LIST (corpus);
CREATE TABLE token_big PARTITION OF token FOR VALUES IN (1);
CREATE TABLE token_small (word int, corpus int);
ALTER TABLE token ATTACH PARTITION token_small FOR VALUES IN (2);
INSERT INTO token SELECT 1, i FROM generate_series(1, 20000) i;
INSERT INTO token SELECT 2, -(i % 20) FROM generate_series(1, 400) i;
ANALYZE token;
SELECT statsx.analyze_full('token') \gset
SELECT verdict('SELECT 1 FROM token a JOIN token b USING (word) WHERE a.corpus = 2 AND b.corpus = 2');

-- The joins of partitions add up to that of their parents.
SET enable_partitionwise_join = on;
SET enable_nestloop = off;
SELECT top_node(q) ->> 'Node Type' AS node, q_error(q) < 1.3 AS adds_up
FROM (VALUES ('SELECT 1 FROM token a JOIN token b USING (corpus, word)')) v (q);

-- An anti-join does not read all of a tenant's rows in a partition for each outer row, as if its clause narrowed them.
RESET enable_nestloop;
CREATE TABLE member AS SELECT i AS id, i % 400 AS tenant FROM generate_series(1, 4000) i;
CREATE TABLE login (member_id int, tenant int) PARTITION BY RANGE (member_id);
CREATE TABLE login_1 PARTITION OF login DEFAULT;
INSERT INTO login SELECT i % 2000, i % 400 FROM generate_series(1, 40000) i;
CREATE INDEX ON member (tenant);
CREATE INDEX ON login (tenant);
ANALYZE member, login;
SELECT FROM statsx.analyze_full('member') AS m, statsx.analyze_full('login') AS l;
CREATE VIEW inactive AS SELECT FROM member m
    WHERE tenant = 7 AND NOT EXISTS (SELECT FROM login l WHERE l.tenant = m.tenant AND l.member_id = m.id);
SELECT jsonb_path_query_first(top_node('TABLE inactive', 'ANALYZE,'),
                              'strict $.** ? (@."Relation Name" == "login_1")."Actual Loops"') AS loops;
SET statsx.enabled = off;
SELECT top_node('TABLE inactive') ->> 'Node Type' = 'Nested Loop' OR current_setting('server_version_num')::int >= 160000
    AS stock_loops_before_16;
RESET statsx.enabled;

SET client_min_messages = warning;
DROP SCHEMA joins CASCADE;
