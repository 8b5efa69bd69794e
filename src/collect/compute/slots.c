/*
 * slots.c
 *    Runs a type's own typanalyze function on the row sample.
 *
 * The planner gets our pg_statistic row in place of the stock one, so it must
 * have every slot that the stock one would: array elements, range bounds, and
 * whatever an extension's type defines.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/syscache.h"

#include "collect/compute/slots.h"
#include "compat.h"

static Datum
fetch_value(VacAttrStatsP stats, int row, bool *isnull)
{
	*isnull = stats->exprnulls[row];
	return stats->exprvals[row];
}

static VacAttrStats *
prepare(const StatsxType *type, Form_pg_type form, Form_pg_attribute attribute, int target)
{
	VacAttrStats *stats = palloc0(sizeof(VacAttrStats));

	statsx_vacattr_set_target(stats, attribute, target);
	stats->attrtypid = type->typid;
	stats->attrtypmod = attribute->atttypid == type->typid ? attribute->atttypmod : -1;
	stats->attrtype = form;
	stats->attrcollid = type->collation;
	stats->anl_context = CurrentMemoryContext;
	stats->tupattnum = attribute->attnum;
	for (int i = 0; i < STATISTIC_NUM_SLOTS; i++)
	{
		stats->statypid[i] = type->typid;
		stats->statyplen[i] = type->len;
		stats->statypbyval[i] = type->byval;
		stats->statypalign[i] = type->align;
	}
	return stats;
}

/* The pass has made better MCVs, histogram and correlation. */
static bool
is_type_specific(int kind)
{
	return kind != 0 && kind != STATISTIC_KIND_MCV && kind != STATISTIC_KIND_HISTOGRAM &&
		   kind != STATISTIC_KIND_CORRELATION;
}

static StatsxSlot
take_slot(const VacAttrStats *stats, int i)
{
	StatsxSlot slot = {
		.kind = stats->stakind[i],
		.op = stats->staop[i],
		.nnumbers = stats->numnumbers[i],
		.numbers = stats->stanumbers[i],
		.type = statsx_type(stats->statypid[i], stats->stacoll[i]),
		.nvalues = stats->numvalues[i],
		.values = stats->stavalues[i],
	};

	for (int v = 0; v < slot.nvalues; v++)
		slot.values[v] = statsx_value_copy(&slot.type, slot.values[v]);
	return slot;
}

void
statsx_column_add_slots(StatsxColumn *column, Form_pg_attribute attribute, int target,
						const StatsxValues *sample)
{
	HeapTuple tuple = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(column->type.typid));
	Form_pg_type form = (Form_pg_type) GETSTRUCT(tuple);
	VacAttrStats *stats;

	if (!OidIsValid(form->typanalyze) || sample->nrows == 0)
		return;
	stats = prepare(&column->type, form, attribute, target);
	if (!DatumGetBool(OidFunctionCall1(form->typanalyze, PointerGetDatum(stats))) ||
		stats->compute_stats == NULL)
		return;
	stats->exprvals = sample->values;
	stats->exprnulls = sample->isnull;
	stats->rowstride = 1;
	stats->compute_stats(stats, fetch_value, sample->nrows, column->rows);
	for (int i = 0; stats->stats_valid && i < STATISTIC_NUM_SLOTS; i++)
		if (is_type_specific(stats->stakind[i]))
			column->slots[column->nslots++] = take_slot(stats, i);
	statsx_column_add_rare_elements(column, sample);
}
