/*
 * parallel.c
 *    Reads a heap table with the server's parallel workers.
 *
 * The runs of pages are dealt out in turn to a fixed number of stripes, not on
 * demand, so that the same data always gives the same statistics.  The leader
 * takes stripe 0 and those of workers that did not start.  Each worker then
 * sends its pass through a queue, and the leader merges them in order.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/table.h"
#include "access/xact.h"
#include "commands/progress.h"
#include "optimizer/paths.h"
#include "pgstat.h"
#include "storage/proc.h"
#include "storage/shm_mq.h"
#include "utils/snapmgr.h"

#include "collect/scan/scan.h"
#include "compat.h"
#include "store/format/codec.h"

#define KEY_SHARED 1
#define KEY_SPEC 2
#define KEY_QUEUES 3

#define QUEUE_BYTES (256 * 1024)

/* With less, a process's tallies would be too small to be worth having. */
#define MIN_PROCESS_KB (8 * 1024)

typedef struct Shared
{
	Oid relid;
	BlockNumber pages;
	int nstripes;
	pg_atomic_uint64 pages_done;
	pg_atomic_uint64 rows_done;
} Shared;

extern PGDLLEXPORT void statsx_parallel_main(dsm_segment *segment, shm_toc *toc);

static shm_mq *
queue_of(char *queues, int worker)
{
	return (shm_mq *) (queues + (Size) worker * QUEUE_BYTES);
}

static void
report(StatsxRelationState *relstate, Shared *shared)
{
	uint64 done = pg_atomic_read_u64(&shared->pages_done);

	pgstat_progress_update_param(PROGRESS_ANALYZE_BLOCKS_TOTAL, shared->pages);
	pgstat_progress_update_param(PROGRESS_ANALYZE_BLOCKS_DONE, done);
	statsx_relation_state_report(relstate, (double) done / shared->pages,
								 pg_atomic_read_u64(&shared->rows_done));
}

/* relstate is NULL in a worker. */
static void
scan_stripe(StatsxPass *pass, Relation rel, Shared *shared, int stripe,
			StatsxRelationState *relstate)
{
	StatsxPage *page = palloc0(sizeof(StatsxPage));

	page->rel = rel;
	page->snapshot = GetActiveSnapshot();
	if (shared->pages > (BlockNumber) NBuffers / 4)
		page->strategy = GetAccessStrategy(BAS_BULKREAD);
	statsx_scan_prepare(pass, page, shared->pages);
	for (uint64 first = (uint64) stripe * STATSX_RUN_PAGES; first < shared->pages;
		 first += (uint64) shared->nstripes * STATSX_RUN_PAGES)
	{
		int64 rows_before = pass->rows;

		statsx_scan_run(pass, page, first, shared->pages);
		pg_atomic_fetch_add_u64(&shared->pages_done, Min(STATSX_RUN_PAGES, shared->pages - first));
		pg_atomic_fetch_add_u64(&shared->rows_done, pass->rows - rows_before);
		if (relstate != NULL)
			report(relstate, shared);
	}
	statsx_pass_end(pass);
}

/* If the leader has gone, it is failing for a reason of its own. */
static void
send_pass(const StatsxPass *pass, shm_mq_handle *queue)
{
	StringInfoData out;

	initStringInfo(&out);
	for (int piece = 0; piece < statsx_pass_pieces(pass); piece++)
	{
		resetStringInfo(&out);
		statsx_pass_write(pass, piece, &out);
		if (shm_mq_send(queue, out.len, out.data, false, true) != SHM_MQ_SUCCESS)
			return;
	}
}

void
statsx_parallel_main(dsm_segment *segment, shm_toc *toc)
{
	Shared *shared = shm_toc_lookup(toc, KEY_SHARED, false);
	shm_mq *queue = queue_of(shm_toc_lookup(toc, KEY_QUEUES, false), ParallelWorkerNumber);
	shm_mq_handle *to_leader;
	Relation rel;
	StatsxPass *pass;

	shm_mq_set_sender(queue, MyProc);
	to_leader = shm_mq_attach(queue, segment, NULL);
	rel = table_open(shared->relid, AccessShareLock);
	pass = statsx_pass_create(rel, shm_toc_lookup(toc, KEY_SPEC, false), shared->nstripes, false);
	statsx_pass_expect(pass, 1.0 / shared->nstripes);
	scan_stripe(pass, rel, shared, ParallelWorkerNumber + 1, NULL);
	send_pass(pass, to_leader);
	table_close(rel, AccessShareLock);
}

static void
receive_pass(StatsxPass *pass, ParallelContext *parallel, int worker)
{
	shm_mq *queue = queue_of(shm_toc_lookup(parallel->toc, KEY_QUEUES, false), worker);
	shm_mq_handle *from_worker =
		shm_mq_attach(queue, parallel->seg, parallel->worker[worker].bgwhandle);

	for (int piece = 0; piece < statsx_pass_pieces(pass); piece++)
	{
		StatsxReader in = {0};
		void *data;

		if (shm_mq_receive(from_worker, &in.length, &data, false) != SHM_MQ_SUCCESS)
		{
			/* The worker's own error says more, if it has sent one. */
			CHECK_FOR_INTERRUPTS();
			ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
							errmsg("a parallel worker ended before it had sent its statistics")));
		}
		in.data = data;
		statsx_pass_absorb(pass, piece, &in);
	}
	shm_mq_detach(from_worker);
}

/* As for a parallel scan: one more worker each time the table triples. */
static int
plan_workers(const StatsxRelationState *relstate)
{
	int workers = RelationGetParallelWorkers(relstate->rel, -1);

	if (relstate->request->background || !IsUnderPostmaster ||
		RelationUsesLocalBuffers(relstate->rel) || relstate->header.pages <= STATSX_RUN_PAGES)
		return 0;
	if (workers < 0)
	{
		workers = 0;
		for (uint64 pages = Max(min_parallel_table_scan_size, 1); pages <= relstate->header.pages;
			 pages *= 3)
			workers++;
	}
	workers = Min(workers, maintenance_work_mem / MIN_PROCESS_KB - 1);
	return Max(Min(workers, max_parallel_maintenance_workers), 0);
}

static void *
share(ParallelContext *parallel, uint64 key, Size size)
{
	void *memory = shm_toc_allocate(parallel->toc, size);

	shm_toc_insert(parallel->toc, key, memory);
	return memory;
}

static Shared *
prepare(ParallelContext *parallel, const StatsxRelationState *relstate)
{
	Size spec_size = STATSX_SPEC_SIZE(relstate->spec->ncolumns);
	Shared *shared;
	char *queues;

	shm_toc_estimate_chunk(&parallel->estimator, sizeof(Shared));
	shm_toc_estimate_chunk(&parallel->estimator, spec_size);
	shm_toc_estimate_chunk(&parallel->estimator, (Size) parallel->nworkers * QUEUE_BYTES);
	shm_toc_estimate_keys(&parallel->estimator, 3);
	InitializeParallelDSM(parallel); /* may lower nworkers to 0 */

	memcpy(share(parallel, KEY_SPEC, spec_size), relstate->spec, spec_size);
	queues = share(parallel, KEY_QUEUES, (Size) parallel->nworkers * QUEUE_BYTES);
	for (int worker = 0; worker < parallel->nworkers; worker++)
		shm_mq_set_receiver(shm_mq_create(queue_of(queues, worker), QUEUE_BYTES), MyProc);
	shared = share(parallel, KEY_SHARED, sizeof(Shared));
	shared->relid = relstate->relid;
	shared->pages = relstate->header.pages;
	shared->nstripes = parallel->nworkers + 1;
	pg_atomic_init_u64(&shared->pages_done, 0);
	pg_atomic_init_u64(&shared->rows_done, 0);
	return shared;
}

StatsxPass *
statsx_scan_in_parallel(StatsxRelationState *relstate)
{
	int workers = plan_workers(relstate);
	ParallelContext *parallel;
	Shared *shared;
	StatsxPass *pass;

	if (workers == 0)
		return NULL;
	EnterParallelMode();
	parallel = CreateParallelContext("statsx", "statsx_parallel_main", workers);
	shared = prepare(parallel, relstate);
	LaunchParallelWorkers(parallel);
	workers = relstate->workers = parallel->nworkers_launched;

	pass = statsx_pass_create(relstate->rel, relstate->spec, shared->nstripes, false);
	statsx_pass_expect(pass, (double) (shared->nstripes - workers) / shared->nstripes);
	for (int stripe = 0; stripe < shared->nstripes; stripe++)
		if (stripe == 0 || stripe > workers)
			scan_stripe(pass, relstate->rel, shared, stripe, relstate);
	statsx_pass_expect(pass, 1);
	for (int worker = 0; worker < workers; worker++)
		receive_pass(pass, parallel, worker);

	WaitForParallelWorkersToFinish(parallel);
	DestroyParallelContext(parallel);
	ExitParallelMode();
	return pass;
}
