/*
 * running.c
 *    One slot in shared memory for each backend, which only it writes.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "portability/instr_time.h"
#include "storage/proc.h"
#include "storage/spin.h"
#include "utils/wait_event.h"

#include "common/shmem.h"
#include "observe/plans/running.h"

#define WAIT_CLASS_MASK 0xFF000000U

typedef struct RunningSlot
{
	slock_t mutex;
	bool active;
	double since_ms;
	StatsxTimedExecution execution;
} RunningSlot;

/* In the order of ProcGlobal->allProcs. */
static RunningSlot *slots;

static void
init_slots(void)
{
	for (int i = 0; i < MaxBackends; i++)
		SpinLockInit(&slots[i].mutex);
}

void
statsx_running_init(void)
{
	statsx_shmem_register((StatsxShmemArea){.name = "statsx canary executions",
											.size_per_backend = sizeof(RunningSlot),
											.address = (void **) &slots,
											.init = init_slots});
}

double
statsx_clock_ms(void)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	return INSTR_TIME_GET_MILLISEC(now);
}

bool
statsx_running_begin(const StatsxTimedExecution *execution, double now_ms)
{
	RunningSlot *slot = &slots[MyProc - ProcGlobal->allProcs];

	if (slot->active)
		return false;
	SpinLockAcquire(&slot->mutex);
	slot->active = true;
	slot->since_ms = now_ms;
	slot->execution = *execution;
	SpinLockRelease(&slot->mutex);
	return true;
}

void
statsx_running_end(void)
{
	RunningSlot *slot = &slots[MyProc - ProcGlobal->allProcs];

	SpinLockAcquire(&slot->mutex);
	slot->active = false;
	SpinLockRelease(&slot->mutex);
}

/* Waiting for another transaction or for the client is no fault of the plan. */
static bool
is_held_up(const volatile PGPROC *process)
{
	uint32 wait_class = process->wait_event_info & WAIT_CLASS_MASK;

	return wait_class == PG_WAIT_LOCK || wait_class == PG_WAIT_CLIENT;
}

List *
statsx_running(void)
{
	double now_ms = statsx_clock_ms();
	List *running = NIL;

	for (int i = 0; i < MaxBackends; i++)
	{
		StatsxTimedExecution execution = {0};

		SpinLockAcquire(&slots[i].mutex);
		if (slots[i].active)
		{
			execution = slots[i].execution;
			execution.timing.ms += now_ms - slots[i].since_ms;
		}
		SpinLockRelease(&slots[i].mutex);

		execution.held_up = is_held_up(&ProcGlobal->allProcs[i]);
		if (execution.counts || execution.watched)
			running =
				lappend(running, memcpy(palloc(sizeof(execution)), &execution, sizeof(execution)));
	}
	return running;
}
