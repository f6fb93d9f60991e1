/* The differences between PostgreSQL 15 and 18. Include it after postgres.h. */
#pragma once

#include "fmgr.h"
#include "utils/wait_event.h"

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "gpuagg supports PostgreSQL 15 to 18"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#define relation_locator(relation) ((relation)->rd_locator)
#define relation_tablespace(relation) ((relation)->rd_locator.spcOid)
#define relation_file_number(relation) ((relation)->rd_locator.relNumber)
#define relation_storage_is_new(relation) \
    ((relation)->rd_createSubid || (relation)->rd_firstRelfilelocatorSubid)
#define wal_block_is_of(block, relation) \
    RelFileLocatorEquals((block)->rlocator, (relation)->rd_locator)
#define user_owns_relation(oid) object_ownercheck(RelationRelationId, oid, GetUserId())
#define inserts_since_vacuum(stats) ((stats)->ins_since_vacuum)
#define expects_sorted_input(aggregate) ((aggregate)->aggpresorted)
#define TablePermission RTEPermissionInfo
#define FileBlock PGIOAlignedBlock
#define decode_zone_abbreviation(name, kind, offset, zone) \
    DecodeTimezoneAbbrev(0, name, kind, offset, zone, &(DateTimeErrorExtra){0})
#define statement_permissions(statement) ((statement)->permInfos)
#define add_table_permission(query, entry) addRTEPermissionInfo(&(query)->rteperminfos, entry)
#define copy_permissions(query, statement) ((query)->rteperminfos = (statement)->permInfos)
#define function_acl_check(...) object_aclcheck(ProcedureRelationId, __VA_ARGS__)
#else
#define relation_locator(relation) ((relation)->rd_node)
#define relation_tablespace(relation) ((relation)->rd_node.spcNode)
#define relation_file_number(relation) ((relation)->rd_node.relNode)
#define relation_storage_is_new(relation) \
    ((relation)->rd_createSubid || (relation)->rd_firstRelfilenodeSubid)
#define wal_block_is_of(block, relation) RelFileNodeEquals((block)->rnode, (relation)->rd_node)
#define user_owns_relation(oid) pg_class_ownercheck(oid, GetUserId())
#define inserts_since_vacuum(stats) ((stats)->inserts_since_vacuum)
#define expects_sorted_input(aggregate) false
#define TablePermission RangeTblEntry
#define FileBlock PGAlignedBlock
#define decode_zone_abbreviation(name, kind, offset, zone) \
    (*(kind) = DecodeTimezoneAbbrev(0, name, offset, zone))
#define statement_permissions(statement) ((statement)->rtable)
#define add_table_permission(query, entry) ((void)0)
#define copy_permissions(query, statement) ((void)0)
#define function_acl_check pg_proc_aclcheck
#endif

#if PG_VERSION_NUM >= 170000
#define named_wait_event(name) WaitEventExtensionNew(name)
#define create_lasting_wait_set(size) CreateWaitEventSet(NULL, size)
#define snapshots_can_expire() false
#define PARALLEL_MODE_ALLOWS_SUBTRANSACTIONS true
#define is_toast_chunk_id_function(oid) ((oid) == F_PG_COLUMN_TOAST_CHUNK_ID)
#else
#define named_wait_event(name) PG_WAIT_EXTENSION
#define create_lasting_wait_set(size) CreateWaitEventSet(TopMemoryContext, size)
#define snapshots_can_expire() OldSnapshotThresholdActive()
#define is_toast_chunk_id_function(oid) false
#define PARALLEL_MODE_ALLOWS_SUBTRANSACTIONS false
#define STANDARD_EXPLAIN_IS_PRIVATE
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#define collation_has_c_ctype(collation) (pg_newlocale_from_collation(collation)->ctype_is_c)
#define collation_has_c_order(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#define toast_snapshot(storage) get_toast_snapshot()
#define is_bytea_min(oid) ((oid) == F_MIN_BYTEA)
#define is_bytea_max(oid) ((oid) == F_MAX_BYTEA)
#define prunes_at_run_time(append) ((append)->part_prune_index >= 0)
#define matching_subplans(pruning) ExecFindMatchingSubPlans(pruning, false, NULL)
#define EXECUTOR_RUN_TAIL(...)
#define HAS_EXPLAIN_PER_PLAN_HOOK
#define attribute_is_virtual(attribute) ((attribute)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
#else
#define toast_snapshot(storage) (init_toast_snapshot(storage), (storage))
#define attribute_is_virtual(attribute) false
#define is_bytea_min(oid) false
#define is_bytea_max(oid) false
#define prunes_at_run_time(append) ((append)->part_prune_info != NULL)
#define matching_subplans(pruning) ExecFindMatchingSubPlans(pruning, false)
#define EXECUTOR_RUN_TAIL(...) , __VA_ARGS__
#define collation_has_c_ctype lc_ctype_is_c
#define collation_has_c_order lc_collate_is_c
#endif

/* Starts the definition of a function that SQL calls. */
#define SQL_FUNCTION(name)                           \
    extern PGDLLEXPORT Datum name(PG_FUNCTION_ARGS); \
    PG_FUNCTION_INFO_V1(name);                       \
    Datum name(PG_FUNCTION_ARGS)
