/*
 * trial_clock.c
 *    The work item that reads the clocks of a database's canaries.
 *
 * Where every session gives canaries their share, the clocks simply run.  Where
 * the server, the database or some role keeps sessions from that, there is no
 * telling who is left, so a canary's clock runs only while it is seen in use.
 *
 * The work item comes when a trial begins or ends, when settings change, and a
 * few times in between, so that a crash loses little of what has elapsed.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_db_role_setting.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "common/family.h"
#include "common/settings.h"
#include "observe/canary/trial_table.h"
#include "queue/work_item.h"
#include "store/catalog/config.h"
#include "store/state.h"
#include "store/store.h"
#include "store/trial.h"
#include "worker/schedule/trial_clock.h"

/* Among thousands of canaries one is always due, so pause this many times as long as was worked. */
#define PAUSE_FACTOR 10

/* The pause before another attempt at a header that another transaction is changing. */
#define RETRY USECS_PER_SEC

typedef struct Round
{
	bool restricted; /* some sessions give canaries no share */
	List *entries;	 /* StatsxTrialEntry, if so */
} Round;

static void read_clocks(Oid relid, int64 argument);

static const StatsxWorkItem clock_work_item = {
	.name = "canary clock", .run = read_clocks, .at_every_check = true, .fresh_settings = true};

/* What this transaction leaves to be done at commit. */
static bool began_trial;
static bool changed_settings;

/* For an element of pg_db_role_setting.setconfig, which is "name=value". */
static bool
bars_canaries(char *name)
{
	char *value = strchr(name, '=');
	bool enabled;
	double fraction;

	if (value == NULL)
		return false;
	*value++ = '\0';
	if (pg_strcasecmp(name, "statsx.enabled") == 0)
		return parse_bool(value, &enabled) && !enabled;
	if (pg_strcasecmp(name, "statsx.canary_fraction") == 0)
		return parse_real(value, &fraction, 0, NULL) && fraction == 0;
	return pg_strcasecmp(name, "statsx.canary_mode") == 0 &&
		   pg_strcasecmp(value, "force_stable") == 0;
}

static bool
any_bars_canaries(Datum setconfig)
{
	Datum *settings;
	int count;

	deconstruct_array(DatumGetArrayTypeP(setconfig), TEXTOID, -1, false, TYPALIGN_INT, &settings,
					  NULL, &count);
	for (int i = 0; i < count; i++)
		if (bars_canaries(TextDatumGetCString(settings[i])))
			return true;
	return false;
}

static bool
some_role_is_barred(void)
{
	Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	bool barred = false;
	HeapTuple tuple;

	while (!barred && HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		const FormData_pg_db_role_setting *form = (Form_pg_db_role_setting) GETSTRUCT(tuple);
		bool isnull;
		Datum setconfig = heap_getattr(tuple, Anum_pg_db_role_setting_setconfig,
									   RelationGetDescr(catalog), &isnull);

		barred = !isnull && OidIsValid(form->setrole) &&
				 (form->setdatabase == MyDatabaseId || !OidIsValid(form->setdatabase)) &&
				 any_bars_canaries(setconfig);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return barred;
}

/* A worker has the settings of the server and the database. */
static Round
begin_round(void)
{
	bool restricted = !statsx_settings.enabled || statsx_settings.canary_fraction == 0 ||
					  statsx_settings.canary_mode == STATSX_FORCE_STABLE || some_role_is_barred();

	return (Round){restricted, restricted ? statsx_trials() : NIL};
}

static bool
is_tried_in(const StatsxTrialSubject *subject, const StatsxHeader *canary)
{
	for (int i = 0; i < Min(subject->ncanaries, STATSX_TRIAL_CANARIES); i++)
		if (subject->canaries[i].version == canary->id)
			return true;
	for (int i = 0; subject->ncanaries > STATSX_TRIAL_CANARIES && i < subject->ntables; i++)
		if (subject->tables[i] == canary->relid ||
			list_member_oid(statsx_ancestors(canary->relid), subject->tables[i]))
			return true;
	return false;
}

static bool
was_used_since(const Round *round, const StatsxHeader *canary, TimestampTz since)
{
	ListCell *cell;

	foreach(cell, round->entries)
	{
		const StatsxTrialEntry *entry = lfirst(cell);

		if (entry->last_tried > since && is_tried_in(&entry->subject, canary))
			return true;
	}
	return false;
}

/* The most that the table's window now allows the trial. */
static int64
longest_trial(const StatsxHeader *canary)
{
	StatsxTableConfig config = statsx_config_read(canary->relid);
	const StatsxHeader *newest = statsx_store_newest(canary->relid, canary->inherited);
	int64 window = statsx_config_window(&config);

	/* A newer version has promoted it. */
	if (newest == NULL || newest->id != canary->id)
		return 0;

	/* Our statsx.canary_window may be older than the version, or be the superuser's own. */
	if (config.canary_window == STATSX_DEFAULT_WINDOW &&
		(canary->ranked_at > MyStartTimestamp || statsx_settings.canary_window_is_local))
		return canary->trial.length;
	return window == 0 && canary->trial.windowless ? canary->trial.length : window;
}

/* Returns when to read it again. */
static TimestampTz
read_clock(const Round *round, const StatsxHeader *canary)
{
	TimestampTz now = GetCurrentTimestamp();
	StatsxTrial trial = canary->trial;
	int64 step = statsx_trial_step(&trial);
	bool usable = !round->restricted || was_used_since(round, canary, now - step);

	trial = statsx_advance_trial(canary, longest_trial(canary), usable, false);
	if (trial.left == 0)
		return DT_NOEND;
	if (trial.end <= now || usable == (trial.end == DT_NOEND))
		return now + RETRY;
	return Min(trial.end, now + step);
}

static void
read_clocks(Oid relid, int64 argument)
{
	TimestampTz began = GetCurrentTimestamp();
	const Round round = begin_round();
	TimestampTz next = DT_NOEND;
	TimestampTz earliest;
	ListCell *cell;

	foreach(cell, statsx_store_all_headers())
	{
		const StatsxHeader *header = lfirst(cell);
		TimestampTz due;

		CHECK_FOR_INTERRUPTS();
		if (header->status != STATSX_LIVE || header->trial.left == 0)
			continue;
		due = read_clock(&round, header);
		next = Min(next, due);
	}
	earliest = began + (1 + PAUSE_FACTOR) * (GetCurrentTimestamp() - began);
	if (next != DT_NOEND)
		statsx_work_item_request(&clock_work_item, InvalidOid, 0, Max(next, earliest));
}

/* A database that has a canary always has a request waiting. */
void
statsx_trial_clock_reconsider(void)
{
	statsx_work_item_make_due(&clock_work_item, InvalidOid);
}

void
statsx_trial_clock_note_setting(void)
{
	changed_settings = true;
}

static void
at_transaction_end(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		began_trial = statsx_restart_new_trials(event == XACT_EVENT_PRE_PREPARE);
	if (event == XACT_EVENT_COMMIT && began_trial)
		statsx_work_item_request(&clock_work_item, InvalidOid, 0, GetCurrentTimestamp());
	if (event == XACT_EVENT_COMMIT && changed_settings)
		statsx_trial_clock_reconsider();
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		began_trial = changed_settings = false;
}

void
statsx_trial_clock_init(void)
{
	statsx_state_init();
	statsx_work_item_register(&clock_work_item);
	RegisterXactCallback(at_transaction_end, NULL);
}
