/*
 * commit_count.h
 *    Tells a backend whether what another has read of a table's headers and settings still holds.
 */
#ifndef STATSX_STORE_CATALOG_COMMIT_COUNT_H
#define STATSX_STORE_CATALOG_COMMIT_COUNT_H

extern void statsx_commit_count_init(void);

/* This transaction changes them. */
extern void statsx_count_commit(Oid relid);

/* Rises with each such commit.  Read it before the rows.  False if it cannot be relied on here. */
extern bool statsx_commit_count(Oid relid, uint64 *count);

#endif
