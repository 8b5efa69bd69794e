/*
 * slots.h
 *    The statistics that only a type's own typanalyze function can make.
 */
#ifndef STATSX_COLLECT_COMPUTE_SLOTS_H
#define STATSX_COLLECT_COMPUTE_SLOTS_H

#include "access/tupdesc.h"

#include "datum/sample.h"

/* Adds them, if its type has any, to a column whose counts are set. */
extern void statsx_column_add_slots(StatsxColumn *column, Form_pg_attribute attribute, int target,
									const StatsxValues *sample);

/* Tells the planner how rare the array elements or lexemes are that the slots do not list. */
extern void statsx_column_add_rare_elements(StatsxColumn *column, const StatsxValues *sample);

#endif
