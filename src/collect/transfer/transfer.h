/*
 * transfer.h
 *    One version as a JSON object, which names no OID and no column number, and
 *    so means the same in another database and another server release.
 *
 * Callers check privileges, and hold a lock on the table.
 */
#ifndef STATSX_COLLECT_TRANSFER_TRANSFER_H
#define STATSX_COLLECT_TRANSFER_TRANSFER_H

#include "store/format/document.h"
#include "store/format/version.h"

/* Adds the version's members to the object that is open in doc, less those for its owner only. */
extern void statsx_export_version(StatsxDocument *doc, StatsxVersion *version, bool with_values,
								  bool row_sample);

/* The table's column that a name in a document stands for; InvalidAttrNumber passes it over. */
typedef AttrNumber (*StatsxColumnFinder)(Oid relid, const char *name);

/*
 * Checks such an object against the table, and returns it as a version that is
 * not stored yet, of method STATSX_IMPORT.  Raises an error that names the
 * cause if anything in it is unsound.  Without a finder, every column must
 * exist under the same name.  Indexes that the table lacks are passed over.
 */
extern StatsxVersion *statsx_import_version(JsonbContainer *object, Oid relid, bool inherited,
											StatsxColumnFinder finder);

#endif
