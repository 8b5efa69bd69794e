/*
 * observation_file.h
 *    Carries the observations over a clean restart.
 */
#ifndef STATSX_OBSERVE_FEEDBACK_OBSERVATION_FILE_H
#define STATSX_OBSERVE_FEEDBACK_OBSERVATION_FILE_H

/* Call from the process that has made shared memory.  Loads now, and saves when it exits. */
extern void statsx_observation_file_start(void);

#endif
