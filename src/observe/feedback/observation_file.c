/*
 * observation_file.c
 *    Saves the observations at shutdown, and loads them at start-up.
 *
 * The file is a run of records with a checksum each, so one that was cut short
 * or damaged loses only its rest.  It is removed once read, which keeps it out
 * of base backups and of the start-up after a crash.  This runs in the
 * postmaster, where trouble may be logged but must not raise an error.
 */
#include "postgres.h"

#include <unistd.h>

#include "pgstat.h"
#include "port/pg_crc32c.h"
#include "storage/fd.h"
#include "storage/ipc.h"

#include "observe/feedback/observation_file.h"
#include "observe/feedback/observations.h"

#define PATH PGSTAT_STAT_PERMANENT_DIRECTORY "/statsx.stat"

/* Change it with the layout of StatsxObservation. */
#define FORMAT 0x73780003

typedef struct Record
{
	pg_crc32c checksum; /* of all that follows */
	uint32 format;
	uint64 log;
	StatsxObservation entry;
} Record;

typedef struct Writer
{
	FILE *file;
	StatsxLog log;
	bool failed;
} Writer;

static pg_crc32c
checksum_of(const Record *record)
{
	pg_crc32c checksum;

	INIT_CRC32C(checksum);
	COMP_CRC32C(checksum, (const char *) record + sizeof(checksum),
				sizeof(Record) - sizeof(checksum));
	FIN_CRC32C(checksum);
	return checksum;
}

static void
write_record(const StatsxObservation *entry, void *arg)
{
	Writer *writer = arg;
	Record record = {.format = FORMAT, .log = writer->log, .entry = *entry};

	record.checksum = checksum_of(&record);
	writer->failed |= fwrite(&record, sizeof(record), 1, writer->file) != 1;
}

static void
save(int exit_code, Datum arg)
{
	Writer writer = {0};

	/* After a crash, shared memory cannot be trusted. */
	if (exit_code != 0)
		return;
	writer.file = AllocateFile(PATH, PG_BINARY_W);
	for (; writer.file != NULL && writer.log < STATSX_LOGS; writer.log++)
		statsx_observations_visit(writer.log, write_record, &writer);
	if (writer.file == NULL || FreeFile(writer.file) != 0 || writer.failed)
		ereport(LOG, (errcode_for_file_access(), errmsg("could not write file \"%s\": %m", PATH)));
}

static void
load(void)
{
	FILE *file = AllocateFile(PATH, PG_BINARY_R);
	Record record;
	size_t length;

	if (file == NULL)
	{
		if (errno != ENOENT)
			ereport(LOG,
					(errcode_for_file_access(), errmsg("could not read file \"%s\": %m", PATH)));
		return;
	}
	while ((length = fread(&record, 1, sizeof(record), file)) == sizeof(record) &&
		   record.format == FORMAT && record.log < STATSX_LOGS &&
		   EQ_CRC32C(record.checksum, checksum_of(&record)))
		statsx_observation_restore(record.log, &record.entry);
	if (length > 0)
		ereport(LOG, (errcode(ERRCODE_DATA_CORRUPTED),
					  errmsg("ignoring invalid data in file \"%s\"", PATH)));
	FreeFile(file);
	unlink(PATH);
}

void
statsx_observation_file_start(void)
{
	load();
	on_shmem_exit(save, 0);
}
