-- Collecting.  Each function checks privileges itself.

CREATE FUNCTION statsx.analyze_full(rel regclass, columns text[] DEFAULT NULL,
    async boolean DEFAULT false, force boolean DEFAULT false, pending boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_analyze_full';
COMMENT ON FUNCTION statsx.analyze_full IS 'collects statistics from every row of a table';

CREATE FUNCTION statsx.analyze_sample(rel regclass, columns text[] DEFAULT NULL,
    rows bigint DEFAULT NULL, percent float8 DEFAULT NULL, async boolean DEFAULT false,
    pending boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_analyze_sample';
COMMENT ON FUNCTION statsx.analyze_sample IS 'collects statistics from a sample of a table';

CREATE FUNCTION statsx.analyze_histogram(rel regclass, columns text[], buckets integer DEFAULT 64,
    mcv_size integer DEFAULT 100, sample_ratio float8 DEFAULT 0.1, rows bigint DEFAULT NULL,
    max_rows bigint DEFAULT 10000000, async boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_analyze_histogram';
COMMENT ON FUNCTION statsx.analyze_histogram IS 'declares and collects histograms of a given size';

CREATE FUNCTION statsx.analyze_group(rel regclass, columns text[], async boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_analyze_group';
COMMENT ON FUNCTION statsx.analyze_group IS 'declares and collects joint statistics of columns';

CREATE FUNCTION statsx.drop_stats(rel regclass)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_drop_stats';
COMMENT ON FUNCTION statsx.drop_stats IS 'removes every version of a table''s statistics';

CREATE FUNCTION statsx.drop_histogram(rel regclass, columns text[])
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_drop_histogram';
COMMENT ON FUNCTION statsx.drop_histogram IS 'undoes analyze_histogram';

CREATE FUNCTION statsx.drop_group(rel regclass, columns text[])
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'statsx_drop_group';
COMMENT ON FUNCTION statsx.drop_group IS 'undoes analyze_group';
