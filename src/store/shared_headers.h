/*
 * shared_headers.h
 *    A table's headers and settings, from the shared cache if they are there.
 */
#ifndef STATSX_STORE_SHARED_HEADERS_H
#define STATSX_STORE_SHARED_HEADERS_H

#include "store/catalog/config.h"
#include "store/catalog/header.h"

typedef struct StatsxTableHeaders
{
	StatsxTableConfig config;
	List *headers; /* as from statsx_store_headers() */
} StatsxTableHeaders;

/* Good while the caller's pin of the cache lasts.  NULL if reading them would mean waiting. */
extern const StatsxTableHeaders *statsx_shared_headers(Oid relid, bool inherited);

#endif
