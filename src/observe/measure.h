/*
 * measure.h
 *    Times the executions of plans that were made while a canary ran.
 */
#ifndef STATSX_MEASURE_H
#define STATSX_MEASURE_H

extern void statsx_measure_init(void);

#endif
