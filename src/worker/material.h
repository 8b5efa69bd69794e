/*
 * material.h
 *    Would a fresh collection change any estimate enough to matter?
 */
#ifndef STATSX_MATERIAL_H
#define STATSX_MATERIAL_H

#include "store/version.h"

/* For StatsxManner.is_material.  In doubt, it says yes. */
extern bool statsx_is_material(StatsxVersion *current, StatsxVersion *fresh);

#endif
