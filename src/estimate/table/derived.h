/*
 * derived.h
 *    Keeps what estimators compute from a version for as long as the version is cached.
 */
#ifndef STATSX_ESTIMATE_TABLE_DERIVED_H
#define STATSX_ESTIMATE_TABLE_DERIVED_H

#include "store/format/parts.h"

typedef enum StatsxDerivedKind
{
	STATSX_DERIVED_SAMPLE_INDEX,	/* StatsxSampleIndex */
	STATSX_DERIVED_VISIBLE_SAMPLES, /* the latest StatsxVisibleSample, of no column */
	STATSX_DERIVED_DEPENDENCY,		/* bool: the first column determines the second */
	STATSX_DERIVED_GROUPS,			/* how often the groups of these columns repeat in the sample */
	STATSX_DERIVED_COMBINATIONS		/* a group's frequent combinations, coded like a sample */
} StatsxDerivedKind;

/*
 * The slot of one object, which holds NULL until the caller fills it with
 * something allocated in version->context.  The order of the columns matters.
 */
extern void **statsx_derived(StatsxVersion *version, StatsxDerivedKind kind, int ncolumns,
							 const AttrNumber *attnums);

#endif
