/*
 * worker.h
 *    The differences between server versions that background work meets.
 */
#ifndef STATSX_COMPAT_WORKER_H
#define STATSX_COMPAT_WORKER_H

#include "catalog/pg_namespace.h"

#include "compat.h"

/* 16 renamed pgstat's fields, and copies the cost settings into other variables for use. */
#if PG_VERSION_NUM >= 160000
#define statsx_owns_schema(schema, role) object_ownercheck(NamespaceRelationId, schema, role)
#define statsx_may_connect(dbid, role) \
	(object_aclcheck(DatabaseRelationId, dbid, role, ACL_CONNECT) == ACLCHECK_OK)
#define statsx_activate_cost_delay() VacuumUpdateCosts()
#define STATSX_LAST_ANALYZE(entry) Max((entry)->last_analyze_time, (entry)->last_autoanalyze_time)
#define STATSX_LAST_AUTOANALYZE(entry) ((entry)->last_autoanalyze_time)
#define STATSX_MODIFIED_SINCE_ANALYZE(entry) ((entry)->mod_since_analyze)
#else
#define statsx_owns_schema(schema, role) pg_namespace_ownercheck(schema, role)
#define statsx_may_connect(dbid, role) \
	(pg_database_aclcheck(dbid, role, ACL_CONNECT) == ACLCHECK_OK)
#define statsx_activate_cost_delay() (VacuumCostActive = VacuumCostDelay > 0)
#define STATSX_LAST_ANALYZE(entry) \
	Max((entry)->analyze_timestamp, (entry)->autovac_analyze_timestamp)
#define STATSX_LAST_AUTOANALYZE(entry) ((entry)->autovac_analyze_timestamp)
#define STATSX_MODIFIED_SINCE_ANALYZE(entry) ((entry)->changes_since_analyze)
#endif

#endif
