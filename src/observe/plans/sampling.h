/*
 * sampling.h
 *    Lets most executions of a quick and well-known plan go untimed.
 */
#ifndef STATSX_OBSERVE_PLANS_SAMPLING_H
#define STATSX_OBSERVE_PLANS_SAMPLING_H

extern void statsx_sampling_init(void);

/* "use" is the hash of a tag.  Each role's executions are apart. */

/* Has this backend skip some of the next executions of a plan that takes so long. */
extern void statsx_skip_executions(uint32 use, double ms);

/* If it is not to be skipped, this adds those that were to *calls. */
extern bool statsx_skips_execution(uint32 use, uint32 *calls);
extern bool statsx_will_skip_execution(uint32 use);

#endif
