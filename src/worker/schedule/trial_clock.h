/*
 * trial_clock.h
 *    Runs the clocks of a database's canaries while those can be used.
 */
#ifndef STATSX_WORKER_SCHEDULE_TRIAL_CLOCK_H
#define STATSX_WORKER_SCHEDULE_TRIAL_CLOCK_H

extern void statsx_trial_clock_init(void);

/* Has the clocks of every database read now, because settings have changed. */
extern void statsx_trial_clock_reconsider(void);

/* The same at commit, for ALTER DATABASE SET and ALTER ROLE SET. */
extern void statsx_trial_clock_note_setting(void);

#endif
