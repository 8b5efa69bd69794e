/*
 * source.c
 *    Answers the planner's questions about a table from its version.
 */
#include "postgres.h"

#include <math.h>

#include "estimate/source.h"

double
statsx_source_rows(StatsxSource *source, BlockNumber pages)
{
	const StatsxHeader *header;

	if (source->version == NULL)
		return -1;
	header = &source->version->header;
	if (header->pages == pages || header->baseline.filenode == InvalidOid)
		return header->rows;
	if (header->pages == 0 || header->rows == 0)
		return -1;
	return rint(header->rows / header->pages * pages);
}

StatsxColumn *
statsx_source_column(StatsxSource *source, AttrNumber attnum)
{
	return source->version ? statsx_version_column(source->version, attnum) : NULL;
}

int
statsx_source_strata(StatsxSource *source, const Bitmapset *attnums,
					 StatsxStratum strata[STATSX_MAX_STRATA])
{
	int attnum = -1;

	if (source->version == NULL || source->version->header.sample_rows == 0)
		return 0;
	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		if (statsx_version_sample(source->version, attnum) == NULL)
			return 0;
	strata[0] = (StatsxStratum){source->version, source->version->header.rows};
	return 1;
}

const char *
statsx_source_name(const StatsxSource *source)
{
	return source->version ? "version" : "stock";
}
