/*
 * subtotal_part.h
 *    The parts of a subtotal, which lie among those of a parent's version.
 *
 * They all have one kind, which goes wherever the version's row sample goes.
 * The key names the subtotal, and what kind and key the part has within it.
 */
#ifndef STATSX_STORE_FORMAT_SUBTOTAL_PART_H
#define STATSX_STORE_FORMAT_SUBTOTAL_PART_H

#include "store/format/version.h"

#define STATSX_SUBTOTAL_KIND 'M'

/* A subtotal is named by the bits of a key that this leaves, and never by 0. */
extern int64 statsx_subtotal_of_key(uint64 key);

/* statsx_version_get() within a subtotal or, for 0, within the version itself. */
extern void *statsx_subtotal_get(StatsxVersion *version, int64 subtotal, const StatsxPartKind *kind,
								 int64 key);

/* Makes every part that was put in the version a part of that subtotal.  It can only be stored. */
extern void statsx_version_make_subtotal(StatsxVersion *version, int64 subtotal);

#endif
