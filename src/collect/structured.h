/*
 * structured.h
 *    Hashes of arrays and jsonb documents, made from the kernels for their contents.
 */
#ifndef STATSX_STRUCTURED_H
#define STATSX_STRUCTURED_H

#include "collect/ops.h"

extern uint64 statsx_array_hash(StatsxOps *element, Datum value);
extern uint64 statsx_jsonb_hash(Datum value);

#endif
