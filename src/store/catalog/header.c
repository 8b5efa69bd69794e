/*
 * header.c
 *    Copies and names what is in a version's header.
 */
#include "postgres.h"

#include "store/catalog/header.h"

StatsxHeader *
statsx_header_copy(const StatsxHeader *header)
{
	StatsxHeader *copy = palloc(sizeof(StatsxHeader));

	*copy = *header;
	copy->properties = header->properties ? pstrdup(header->properties) : NULL;
	copy->reason = header->reason ? pstrdup(header->reason) : NULL;
	return copy;
}

const char *
statsx_method_name(StatsxMethod method)
{
	switch (method)
	{
		case STATSX_FULL:
			return "FULL";
		case STATSX_SAMPLE:
			return "SAMPLE";
		case STATSX_HISTOGRAM:
			return "HISTOGRAM";
		case STATSX_GROUP:
			return "GROUP";
		case STATSX_MERGE:
			return "MERGE";
		case STATSX_IMPORT:
			return "IMPORT";
	}
	return "UNKNOWN";
}
