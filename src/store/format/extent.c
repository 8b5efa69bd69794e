/*
 * extent.c
 *    The stored form of an extent, and its key.
 */
#include "postgres.h"

#include <float.h>

#include "access/genam.h"
#include "commands/defrem.h"
#include "utils/rel.h"

#include "sketch/hash.h"
#include "store/format/codec.h"
#include "store/format/expression_key.h"
#include "store/format/extent.h"

static void
write_extent(StringInfo out, const void *object)
{
	const StatsxExtent *extent = object;

	statsx_write_int(out, extent->pages);
	statsx_write_double(out, extent->rows);
	statsx_write_double(out, extent->all_visible);
	statsx_write_int(out, extent->height);
}

static void *
read_extent(StatsxReader *in)
{
	StatsxExtent *extent = palloc(sizeof(StatsxExtent));

	extent->pages = (BlockNumber) statsx_read_int(in, 0, MaxBlockNumber);
	extent->rows = statsx_read_double(in, 0, DBL_MAX);
	extent->all_visible = statsx_read_double(in, 0, 1);
	extent->height = (int) statsx_read_int(in, -1, STATSX_MAX_TREE_HEIGHT);
	return extent;
}

const StatsxPartKind statsx_extent_part = {'z', write_extent, read_extent};

/* Only built-in operator families keep their OIDs through pg_upgrade. */
static uint64
hash_key_column(Relation index, int i)
{
	const int64 traits[] = {statsx_expression_key(RelationGetRelid(index), (AttrNumber) (i + 1)),
							index->rd_indoption[i],
							index->rd_opfamily[i] < FirstGenbkiObjectId ? index->rd_opfamily[i] :
																		  InvalidOid};

	return statsx_hash_bytes(traits, sizeof(traits));
}

int64
statsx_index_key(Oid index)
{
	Relation rel = index_open(index, NoLock);
	const int2vector *columns = &rel->rd_index->indkey;
	const char *method = get_am_name(rel->rd_rel->relam);
	uint64 hash = statsx_hash_expression_tree((Node *) RelationGetIndexPredicate(rel));

	hash = statsx_hash_combine(hash, statsx_hash_bytes(method, strlen(method)));
	hash = statsx_hash_combine(hash,
							   statsx_hash_bytes(columns->values, columns->dim1 * sizeof(int16)));
	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(rel); i++)
		hash = statsx_hash_combine(hash, hash_key_column(rel, i));
	index_close(rel, NoLock);
	return (int64) (hash >> 1);
}

/* statsx 1.0 kept an index's under its OID too. */
const StatsxExtent *
statsx_version_extent(StatsxVersion *version, Oid relid)
{
	const StatsxExtent *extent = statsx_version_get(version, &statsx_extent_part, relid);

	if (extent == NULL && relid != version->header.relid)
		extent = statsx_version_get(version, &statsx_extent_part, statsx_index_key(relid));
	return extent;
}

bool
statsx_is_locked_import(const StatsxHeader *header, Oid locked_by)
{
	return header->method == STATSX_IMPORT && OidIsValid(locked_by);
}
