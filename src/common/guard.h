/*
 * guard.h
 *    Runs work for an estimate so that it can neither fail the query nor be noticed by it.
 */
#ifndef STATSX_COMMON_GUARD_H
#define STATSX_COMMON_GUARD_H

#include <signal.h>

/* A bound on work whose cost cannot be known beforehand. */
typedef struct StatsxTimeLimit
{
	volatile sig_atomic_t cpu_us; /* the work may raise it as it goes */
	bool by_the_clock;			  /* all time counts, not only that on a CPU */
	bool exceeded;				  /* set if the work was stopped, also for a wait */
} StatsxTimeLimit;

/* False in parallel mode and while interrupts are held, when no error could be undone. */
extern bool statsx_can_guard(void);

/* Is guarded work under way? */
extern bool statsx_is_guarded(void);

/*
 * Calls work(arg) in the caller's memory context, inside a read-only
 * subtransaction that is then rolled back, with all messages muted.  Returns
 * false if it could not start, raised an error, waited for a lock or a timer,
 * or exceeded the limit, which may be NULL.  Cancellations, timeouts and
 * conflicts with recovery take effect as they would have without it.
 *
 * A failure is logged as "could not <action> of table ...", unless the last
 * failure in this backend was on the same table, or there is no table.
 */
extern bool statsx_guarded(void (*work)(void *arg), void *arg, StatsxTimeLimit *limit,
						   const char *action, Oid relid);

/* Called with each message that is logged: a client must still learn why its session ends. */
extern void statsx_guard_unmute_fatal(ErrorData *error);

#endif
