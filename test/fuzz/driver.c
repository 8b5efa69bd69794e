/*
 * driver.c
 *    Runs libFuzzer inside a backend, on a target that is written in SQL.
 *
 * What statsx reads from outside needs catalogs and types to make sense of it,
 * so it cannot be fuzzed in a program of its own.  This file is linked into the
 * library only by "make fuzz".
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "collect/partition/distributed.h"
#include "collect/partition/subtotal.h"
#include "store/format/codec.h"
#include "store/format/extent.h"
#include "store/format/origin.h"
#include "store/format/parts.h"
#include "store/format/residence.h"
#include "store/sample_stamp.h"

extern int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*callback)(const uint8 *, size_t));

PG_FUNCTION_INFO_V1(statsx_fuzz);
PG_FUNCTION_INFO_V1(statsx_fuzz_part);

/* One kind for each reader of stored bytes. */
static const StatsxPartKind *const kinds[] = {
	&statsx_column_part,	 &statsx_detail_part,		 &statsx_group_part,
	&statsx_sample_part,	 &statsx_extent_part,		 &statsx_residence_part,
	&statsx_expression_part, &statsx_sample_blocks_part, &statsx_stamp_part,
	&statsx_origin_part,	 &statsx_label_part,		 &statsx_shard_versions_part,
};

static Oid target;

/* Calls the target and undoes what it did.  The target catches the errors that it allows. */
static int
run_input(const uint8 *data, size_t size)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	MemoryContext scratch = AllocSetContextCreate(context, "fuzz input", ALLOCSET_DEFAULT_SIZES);

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(scratch);
	PG_TRY();
	{
		OidFunctionCall1(target,
						 PointerGetDatum(cstring_to_text_with_len((const char *) data, size)));
	}
	PG_CATCH();
	{
		EmitErrorReport();
		abort(); /* libFuzzer saves the input */
	}
	PG_END_TRY();
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	MemoryContextDelete(scratch);
	CurrentResourceOwner = owner;
	return 0;
}

/* fuzz(target regproc, arguments text[]): libFuzzer ends the process when it is done. */
Datum
statsx_fuzz(PG_FUNCTION_ARGS)
{
	Datum *arguments;
	int argc;
	char **argv;

	target = PG_GETARG_OID(0);
	deconstruct_array(PG_GETARG_ARRAYTYPE_P(1), TEXTOID, -1, false, TYPALIGN_INT, &arguments, NULL,
					  &argc);
	argv = palloc0((argc + 1) * sizeof(char *));
	for (int i = 0; i < argc; i++)
		argv[i] = TextDatumGetCString(arguments[i]);
	PG_RETURN_INT32(LLVMFuzzerRunDriver(&argc, &argv, run_input));
}

static void
write_body(StringInfo out, const void *input)
{
	appendBinaryStringInfo(out, VARDATA_ANY(input) + 1, VARSIZE_ANY_EXHDR(input) - 1);
}

/* Gives the body a valid frame, since no fuzzer would get past the checksum, and reads it. */
static void
read_part(Oid relid, const StatsxPartKind *kind, bytea *input)
{
	const StatsxPartKind verbatim = {.code = kind->code, .write = write_body};
	StatsxPart part = {.kind = &verbatim, .object = input};
	const bytea *framed = statsx_part_encode(relid, &part);
	const char *problem;

	/* Not palloc'd, so that AddressSanitizer knows where it ends. */
	bytea *exact = memcpy(malloc(VARSIZE(framed)), framed, VARSIZE(framed));

	part.kind = kind;
	part.object = statsx_part_decode(relid, kind, NULL, exact, &problem);

	/* Writing a part that was accepted follows every pointer in it. */
	if (part.object != NULL)
		statsx_part_encode(relid, &part);
	free(exact);
}

/* fuzz_part(rel regclass, input bytea): the input is a kind's letter and the body of a part. */
Datum
statsx_fuzz_part(PG_FUNCTION_ARGS)
{
	bytea *input = PG_GETARG_BYTEA_PP(1);

	for (Size i = 0; i < lengthof(kinds); i++)
		if (VARSIZE_ANY_EXHDR(input) > 0 && *VARDATA_ANY(input) == kinds[i]->code)
			read_part(PG_GETARG_OID(0), kinds[i], input);
	PG_RETURN_VOID();
}
