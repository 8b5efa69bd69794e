/*
 * assoc_file.c
 *    Carries set-associative tables over a restart, in a file.
 *
 * The file is a run of records with a checksum each, so one that was cut short
 * or damaged loses only its rest, and it need not be flushed.
 */
#include "postgres.h"

#include <unistd.h>

#include "port/pg_crc32c.h"
#include "storage/fd.h"
#include "storage/ipc.h"

#include "common/assoc_file.h"

typedef struct Record
{
	pg_crc32c checksum; /* of all that follows */
	uint32 format;
	uint64 table;
	char entry[FLEXIBLE_ARRAY_MEMBER];
} Record;

static Size
record_size(const StatsxAssocFile *file)
{
	return offsetof(Record, entry) + file->tables[0].entry_size;
}

static pg_crc32c
checksum_of(const Record *record, Size size)
{
	pg_crc32c checksum;

	INIT_CRC32C(checksum);
	COMP_CRC32C(checksum, (const char *) record + sizeof(checksum), size - sizeof(checksum));
	FIN_CRC32C(checksum);
	return checksum;
}

static bool
write_tables(const StatsxAssocFile *file, Record *record, FILE *stream)
{
	for (int i = 0; i < file->ntables; i++)
		for (int slot = 0; slot < file->tables[i].nsets * file->tables[i].ways; slot++)
		{
			if (!statsx_assoc_read_slot(&file->tables[i], slot, record->entry))
				continue;
			record->format = file->format;
			record->table = i;
			record->checksum = checksum_of(record, record_size(file));
			if (fwrite(record, record_size(file), 1, stream) != 1)
				return false;
		}
	return true;
}

void
statsx_assoc_save(const StatsxAssocFile *file)
{
	Record *record = palloc(record_size(file));
	char *draft = psprintf("%s.tmp", file->path);
	FILE *stream = AllocateFile(draft, PG_BINARY_W);
	bool written = stream != NULL && write_tables(file, record, stream);

	if (stream == NULL || FreeFile(stream) != 0 || !written || rename(draft, file->path) != 0)
	{
		ereport(LOG,
				(errcode_for_file_access(), errmsg("could not write file \"%s\": %m", file->path)));
		unlink(draft);
	}
	pfree(draft);
	pfree(record);
}

/* After a crash, shared memory cannot be trusted. */
static void
save_at_exit(int exit_code, Datum file)
{
	if (exit_code == 0)
		statsx_assoc_save((const StatsxAssocFile *) DatumGetPointer(file));
}

static void
read_tables(const StatsxAssocFile *file, FILE *stream)
{
	Size size = record_size(file);
	Record *record = palloc(size);
	size_t length;

	while ((length = fread(record, 1, size, stream)) == size && record->format == file->format &&
		   record->table < (uint64) file->ntables &&
		   EQ_CRC32C(record->checksum, checksum_of(record, size)))
	{
		const StatsxAssocTable *table = &file->tables[record->table];
		void *entry = statsx_assoc_enter(table, record->entry, 0);

		memcpy(entry, record->entry, table->entry_size);
		statsx_assoc_unlock(table, entry);
	}
	if (length > 0)
		ereport(LOG, (errcode(ERRCODE_DATA_CORRUPTED),
					  errmsg("ignoring invalid data in file \"%s\"", file->path)));
	pfree(record);
}

void
statsx_assoc_load(const StatsxAssocFile *file)
{
	FILE *stream = AllocateFile(file->path, PG_BINARY_R);

	if (stream != NULL)
	{
		read_tables(file, stream);
		FreeFile(stream);
	}
	else if (errno != ENOENT)
		ereport(LOG,
				(errcode_for_file_access(), errmsg("could not read file \"%s\": %m", file->path)));
	on_shmem_exit(save_at_exit, PointerGetDatum(file));
}
