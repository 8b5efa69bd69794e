/*
 * transfer.c
 *    export_stats() and import_stats().
 *
 * The planner estimates each partition from that partition's own version, so a
 * document holds a whole tree.  Partitions are matched by their bounds, since a
 * copy's have other names, and inheritance children by name.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "api/args.h"
#include "api/manage/history.h"
#include "collect/transfer/transfer.h"
#include "common/family.h"
#include "compat.h"
#include "queue/remerge.h"
#include "store/access.h"
#include "store/add.h"
#include "store/history.h"
#include "store/state.h"
#include "store/trial.h"

#define FORMAT 1
#define MAX_DOCUMENT_MB 128
#define MAX_DOCUMENT_BYTES ((Size) MAX_DOCUMENT_MB * 1024 * 1024)

typedef struct Export
{
	StatsxDocument doc;
	const StatsxHeader *chosen; /* NULL: what is in force */
	bool row_sample;
	int withheld; /* tables below that the user may not read */
	bool values_withheld;
	bool sample_withheld;
} Export;

typedef struct TreeImport
{
	Oid top;
	bool at_once;
	bool pending;
	int unmatched; /* children in the document that the table lacks */
} TreeImport;

PG_FUNCTION_INFO_V1(statsx_export_stats);
PG_FUNCTION_INFO_V1(statsx_import_stats);

static void
require_fitting_size(Size size)
{
	if (size > MAX_DOCUMENT_BYTES)
		ereport(ERROR,
				(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				 errmsg("statistics document is larger than the limit of %d MB", MAX_DOCUMENT_MB),
				 errhint("Export with row_sample => false, or one partition at a time.")));
}

/* Its bound if it is a partition, else its name. */
static char *
child_label(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	bool isnull;
	Datum bound = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relpartbound, &isnull);

	if (isnull)
		return get_rel_name(relid);
	return deparse_expression(stringToNode(TextDatumGetCString(bound)), NIL, false, false);
}

static List *
lock_children(Oid relid)
{
	List *children = find_inheritance_children(relid, AccessShareLock);
	ListCell *cell;

	check_stack_depth();
	foreach(cell, children)
		if (!statsx_is_collectable(lfirst_oid(cell)))
			children = foreach_delete_current(children, cell);
	return children;
}

static const StatsxHeader *
header_to_export(const Export *export, Oid relid, bool inherited)
{
	StatsxInForce in_force;

	if (export->chosen != NULL)
		return statsx_version_merged_into(relid, inherited, export->chosen);
	in_force = statsx_in_force_now(relid, inherited);
	if (in_force.stable == NULL ||
		(in_force.canary != NULL && !statsx_may_see_values(in_force.stable)))
		return in_force.canary;
	return in_force.stable;
}

static bool
may_export(const StatsxHeader *header)
{
	StatsxVersion *version;
	bool allowed;

	if (header == NULL)
		return true;
	version = statsx_version_open(header);
	allowed = statsx_may_see_version(version);
	statsx_version_close(version);
	return allowed;
}

static bool
may_export_table(const Export *export, Oid relid)
{
	return statsx_may_read_all(relid) && may_export(header_to_export(export, relid, false)) &&
		   may_export(header_to_export(export, relid, true));
}

static void
export_stats(Export *export, const StatsxHeader *header, const char *key)
{
	StatsxVersion *version;
	bool with_values;

	if (header == NULL)
		return;
	with_values = statsx_may_see_values(header);
	export->values_withheld |= !with_values;
	export->sample_withheld |= with_values && export->row_sample && header->sample_rows > 0 &&
							   !statsx_may_see_sampled_rows(header->relid);
	version = statsx_version_open(header);
	if (key != NULL)
		statsx_doc_open_object(&export->doc, key);
	statsx_export_version(&export->doc, version, with_values, export->row_sample);
	if (key != NULL)
		statsx_doc_close(&export->doc);
	statsx_version_close(version);
	require_fitting_size(export->doc.size);
}

/* Fills in the open object: the table's statistics, a parent's own rows', and its tree. */
static void
export_tree(Export *export, Oid relid)
{
	bool inherited = statsx_is_parent(relid);
	ListCell *cell;

	statsx_doc_put_text(&export->doc, "table", get_rel_name(relid));
	export_stats(export, header_to_export(export, relid, inherited), NULL);
	if (inherited)
		export_stats(export, header_to_export(export, relid, false), "own_rows");

	statsx_doc_open_array(&export->doc, "children");
	foreach(cell, lock_children(relid))
	{
		if (!may_export_table(export, lfirst_oid(cell)))
		{
			export->withheld++;
			continue;
		}
		statsx_doc_open_object(&export->doc, NULL);
		statsx_doc_put_text(&export->doc, "label", child_label(lfirst_oid(cell)));
		export_tree(export, lfirst_oid(cell));
		statsx_doc_close(&export->doc);
	}
	statsx_doc_close(&export->doc);
}

static void
report_withheld(const Export *export)
{
	if (export->withheld > 0)
		ereport(WARNING, (errmsg_plural("left out %d child table that you may not read",
										"left out %d child tables that you may not read",
										export->withheld, export->withheld)));
	if (export->sample_withheld)
		ereport(NOTICE, (errmsg("left out the sampled rows, which only a table's owner may read")));
	if (export->values_withheld)
		ereport(WARNING, (errmsg("left out the values of earlier versions, which only a table's "
								 "owner may read")));
}

Datum
statsx_export_stats(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_table(fcinfo);
	Export export = {.row_sample = DatumGetBool(statsx_arg(fcinfo, 2, "row_sample"))};
	Jsonb *document;
	int settings;

	if (!statsx_may_read_all(relid))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("permission denied to export the statistics of table \"%s\"",
							   get_rel_name(relid)),
						errdetail("That needs the right to read all its columns and rows.")));
	if (!PG_ARGISNULL(1))
		export.chosen = statsx_version_by_id(relid, PG_GETARG_INT64(1));
	if (header_to_export(&export, relid, statsx_is_parent(relid)) == NULL)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("table \"%s\" has no statistics to export", get_rel_name(relid)),
						errhint("Collect it with statsx.analyze_full().")));
	if (!may_export_table(&export, relid))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("permission denied to export the statistics of table \"%s\"",
							   get_rel_name(relid)),
						errdetail("They were read through another role's user mapping.")));

	settings = statsx_doc_fix_settings();
	statsx_doc_open_object(&export.doc, NULL);
	statsx_doc_put_number(&export.doc, "format", FORMAT);
	export_tree(&export, relid);
	document = statsx_doc_finish(&export.doc);
	AtEOXact_GUC(true, settings);

	require_fitting_size(VARSIZE(document));
	report_withheld(&export);
	PG_RETURN_JSONB_P(document);
}

static int64
import_stats(const TreeImport *import, JsonbContainer *object, Oid relid, bool inherited)
{
	StatsxVersion *version = statsx_import_version(object, relid, inherited, NULL);
	int64 id;

	if (import->pending)
		version->header.status = STATSX_PENDING;
	statsx_store_add(version, NULL);
	if (import->at_once && version->header.trial.end != 0)
		statsx_promote(&version->header);
	id = version->header.id;
	statsx_version_close(version);
	return id;
}

static void import_children(TreeImport *import, JsonbContainer *object, Oid relid);

/* Children come first, as in a collection.  Returns the id of the table's version, or 0. */
static int64
import_tree(TreeImport *import, JsonbContainer *object, Oid relid, bool required)
{
	bool inherited = statsx_is_parent(relid);

	import_children(import, object, relid);
	if (inherited && get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE &&
		statsx_doc_has(object, "own_rows"))
		import_stats(import, statsx_doc_object(object, "own_rows"), relid, false);
	if (required || statsx_doc_has(object, "row_count"))
		return import_stats(import, object, relid, inherited);
	return 0;
}

static void
import_children(TreeImport *import, JsonbContainer *object, Oid relid)
{
	List *children = lock_children(relid);
	List *labels = NIL;
	ListCell *cell;

	foreach(cell, children)
		labels = lappend(labels, child_label(lfirst_oid(cell)));
	foreach(cell, statsx_doc_objects(object, "children", PG_INT32_MAX))
	{
		const char *label = statsx_doc_text(lfirst(cell), "label");
		int i = 0;

		CHECK_FOR_INTERRUPTS();
		while (i < list_length(labels) && strcmp(list_nth(labels, i), label) != 0)
			i++;
		if (i == list_length(labels))
		{
			import->unmatched++;
			continue;
		}
		statsx_require_maintainable(list_nth_oid(children, i), "import_stats");
		if (!statsx_skip_locked_member(list_nth_oid(children, i), import->top))
			import_tree(import, lfirst(cell), list_nth_oid(children, i), false);
		labels = list_delete_nth_cell(labels, i);
		children = list_delete_nth_cell(children, i);
	}
}

static JsonbContainer *
read_document(Datum argument)
{
	JsonbContainer *root;

	require_fitting_size(toast_raw_datum_size(argument));
	root = &DatumGetJsonbP(argument)->root;
	if (!JsonContainerIsObject(root))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("invalid statistics document: it is not a JSON object"),
						errhint("Pass the result of statsx.export_stats().")));
	if (statsx_doc_integer(root, "format", 0, PG_INT32_MAX) != FORMAT)
		statsx_doc_refuse("format", "is not one that this release of statsx reads");
	return root;
}

Datum
statsx_import_stats(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_own_table(fcinfo, "import_stats");
	JsonbContainer *root = read_document(statsx_arg(fcinfo, 1, "stats"));
	bool pending = DatumGetBool(statsx_arg(fcinfo, 3, "pending"));
	bool lock = DatumGetBool(statsx_arg(fcinfo, 2, "lock")) && !pending;
	TreeImport import = {.top = relid,
						 .pending = pending,
						 .at_once = lock || OidIsValid(statsx_config_read(relid).locked_by)};
	int settings;
	int64 id;

	statsx_require_no_outer_lock(relid);
	settings = statsx_doc_fix_settings();
	id = import_tree(&import, root, relid, true);
	AtEOXact_GUC(true, settings);

	if (import.unmatched > 0)
		ereport(WARNING, (errmsg_plural("passed over %d child table that \"%s\" does not have",
										"passed over %d child tables that \"%s\" does not have",
										import.unmatched, import.unmatched, get_rel_name(relid))));
	if (lock)
		statsx_lock_and_tell(relid);
	if (!pending)
		statsx_merge_parents_later(relid);
	PG_RETURN_INT64(id);
}
