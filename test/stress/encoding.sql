-- Uses :word as a table's name, a column's name and in values, some long enough to be cut.
\ir ../../sql/setup.sql
\ir exercise.sql
CREATE TABLE :"word" AS
SELECT :'word' || i % 40 AS :"word", repeat('x', i % 3) || repeat(:'word', i % 500) AS long
FROM generate_series(1, 3000) AS i;
CALL exercise(quote_ident(:'word')::regclass, :'word', 'long');
