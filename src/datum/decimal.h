/*
 * decimal.h
 *    Hashes and compares values of type numeric in place.
 */
#ifndef STATSX_DATUM_DECIMAL_H
#define STATSX_DATUM_DECIMAL_H

extern uint64 statsx_decimal_hash(Datum value);
extern int statsx_decimal_compare(Datum a, Datum b);

#endif
