/*
 * add.h
 *    Stores a new version.
 */
#ifndef STATSX_STORE_ADD_H
#define STATSX_STORE_ADD_H

#include "store/format/version.h"

/*
 * Stores a version that was filled with statsx_version_put(), as the newest,
 * and completes its header: id, rank, size and trial.  With a base it
 * carries forward the base's parts that the version does not have, except the
 * row sample if it has one of its own.  Waits for no other collection.
 * The version is live, unless its header says that it is pending.
 */
extern void statsx_store_add(StatsxVersion *version, const StatsxHeader *base);

#endif
