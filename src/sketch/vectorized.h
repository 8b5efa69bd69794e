/*
 * vectorized.h
 *    Has the compiler build a loop for each level of the instruction set.  The loader picks one.
 */
#ifndef STATSX_SKETCH_VECTORIZED_H
#define STATSX_SKETCH_VECTORIZED_H

#include <stdint.h>

#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && __GNUC__ >= 12
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif

#endif
