/*
 * value_text.c
 *    The text in which a column's values travel between databases.
 *
 * A type's own input function does not read all that its output function writes.
 * A domain refuses the values from before one of its constraints, and regproc
 * and regoper refuse an overloaded name.  So the values of these, and of arrays
 * of these, travel as another type with the same representation.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "common/value_text.h"

typedef struct Input
{
	FmgrInfo function;
	Oid parameter;
} Input;

struct StatsxTextForm
{
	StatsxType type;
	int32 typmod;
	Oid own_element; /* if it is an array that travels as one of another type */
	Oid text_element;
	FmgrInfo output;
	Input input;
	Input bare_input; /* for names without argument types, as statsx 1.0 wrote them */
};

/* int2vector and oidvector have elements, but are not their array types. */
static Oid
array_element(Oid typid)
{
	Oid element = get_element_type(typid);

	return OidIsValid(element) && get_array_type(element) == typid ? element : InvalidOid;
}

static Oid
text_type(Oid typid, int32 *typmod, bool with_arguments)
{
	Oid base = getBaseTypeAndTypmod(typid, typmod);
	Oid element = array_element(base);

	if (OidIsValid(element))
	{
		int32 element_typmod = *typmod;
		Oid array = get_array_type(text_type(element, &element_typmod, with_arguments));

		if (!OidIsValid(array))
			return base;
		*typmod = element_typmod;
		return array;
	}
	if (with_arguments && base == REGPROCOID)
		return REGPROCEDUREOID;
	return with_arguments && base == REGOPEROID ? REGOPERATOROID : base;
}

static void
prepare_input(Input *input, Oid typid)
{
	Oid function;

	getTypeInputInfo(typid, &function, &input->parameter);
	fmgr_info(function, &input->function);
}

StatsxTextForm *
statsx_text_form(const StatsxType *type, int32 typmod)
{
	StatsxTextForm *form = palloc0(sizeof(StatsxTextForm));
	Oid base = getBaseType(type->typid);
	Oid carrier;
	Oid output;
	bool is_varlena;

	form->type = *type;
	form->typmod = typmod;
	carrier = text_type(type->typid, &form->typmod, true);
	if (carrier != base)
	{
		form->own_element = array_element(base);
		form->text_element = array_element(carrier);
	}
	getTypeOutputInfo(carrier, &output, &is_varlena);
	fmgr_info(output, &form->output);
	prepare_input(&form->input, carrier);
	prepare_input(&form->bare_input, text_type(type->typid, &typmod, false));
	return form;
}

static Datum
relabel_array(Datum value, Oid element)
{
	ArrayType *array = DatumGetArrayTypePCopy(value);

	ARR_ELEMTYPE(array) = element;
	return PointerGetDatum(array);
}

char *
statsx_value_to_text(StatsxTextForm *form, Datum value)
{
	if (OidIsValid(form->text_element))
		value = relabel_array(value, form->text_element);
	return OutputFunctionCall(&form->output, value);
}

Datum
statsx_value_from_text(StatsxTextForm *form, char *text)
{
	Input *input = strchr(text, '(') ? &form->input : &form->bare_input;
	Datum value = InputFunctionCall(&input->function, text, input->parameter, form->typmod);

	if (OidIsValid(form->own_element))
		return relabel_array(value, form->own_element);
	return statsx_value_copy(&form->type, value);
}

static bool input_may_refuse(Oid typid);

static bool
field_may_refuse(Oid row_type)
{
	TupleDesc fields = lookup_rowtype_tupdesc(row_type, -1);
	bool found = false;

	for (int i = 0; i < fields->natts && !found; i++)
		found = !TupleDescAttr(fields, i)->attisdropped &&
				input_may_refuse(TupleDescAttr(fields, i)->atttypid);
	ReleaseTupleDesc(fields);
	return found;
}

static bool
input_may_refuse(Oid typid)
{
	static const Oid catalog_types[] = {
		ACLITEMOID,		 REGCLASSOID, REGCOLLATIONOID, REGCONFIGOID,	REGDICTIONARYOID,
		REGNAMESPACEOID, REGOPEROID,  REGOPERATOROID,  REGPROCOID,		REGPROCEDUREOID,
		REGROLEOID,		 REGTYPEOID,  PG_NODE_TREEOID, PG_NDISTINCTOID, PG_DEPENDENCIESOID,
		PG_MCV_LISTOID,	 GTSVECTOROID};

	check_stack_depth();
	switch (get_typtype(typid))
	{
		case TYPTYPE_DOMAIN:
			return true;
		case TYPTYPE_COMPOSITE:
			return field_may_refuse(typid);
		case TYPTYPE_RANGE:
			return input_may_refuse(get_range_subtype(typid));
		case TYPTYPE_MULTIRANGE:
			return input_may_refuse(get_multirange_range(typid));
		default:
			break;
	}
	for (size_t i = 0; i < lengthof(catalog_types); i++)
		if (typid == catalog_types[i])
			return true;
	return OidIsValid(array_element(typid)) && input_may_refuse(array_element(typid));
}

bool
statsx_text_may_be_refused(Oid typid)
{
	int32 typmod = -1;

	return input_may_refuse(text_type(typid, &typmod, true));
}
