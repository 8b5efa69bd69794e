/*
 * structured.h
 *    Hashes of arrays and jsonb documents, made from the kernels for their contents.
 */
#ifndef STATSX_DATUM_STRUCTURED_H
#define STATSX_DATUM_STRUCTURED_H

#include "datum/ops.h"

extern uint64 statsx_array_hash(StatsxOps *element, Datum value);
extern uint64 statsx_jsonb_hash(Datum value);

#endif
