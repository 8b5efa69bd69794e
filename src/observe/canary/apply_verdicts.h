/*
 * apply_verdicts.h
 *    Acts on verdicts, in a background worker.
 */
#ifndef STATSX_OBSERVE_CANARY_APPLY_VERDICTS_H
#define STATSX_OBSERVE_CANARY_APPLY_VERDICTS_H

#include "datatype/timestamp.h"

extern void statsx_verdicts_init(void);

/* Has a worker look at this database's trials by then.  Safe while a transaction aborts. */
extern void statsx_request_verdicts(TimestampTz when);

#endif
