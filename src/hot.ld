/*
 * hot.ld
 *    Has the linker put together the functions that the quickest statements run.
 *
 * They are short, and lie in some thirty files.  With many connections to a core, a
 * backend finds none of their pages in the TLB, and each costs more than its instructions.
 * A function that is missing here, or was inlined, only loses that advantage.
 */
SECTIONS
{
	.text.statsx :
	{
		/* Every statement */
		*(.text.plan_query .text.relation_info .text.average_width .text.relation_stats)
		*(.text.rel_pathlist .text.join_search .text.join_pathlist .text.upper_paths)
		*(.text.statsx_restore_settings)
		*(.text.statsx_known_to_read_one_row .text.read_filter .text.add_condition .text.add_columns)
		*(.text.executor_start .text.executor_run .text.executor_finish .text.executor_end)
		*(.text.statsx_explain_note_plan .text.statsx_tag_drop_expired .text.statsx_is_guarded)
		*(.text.statsx_observe_start .text.statsx_measure_prepare .text.statsx_note_next)
		*(.text.statsx_skips_execution .text.check_perms .text.statsx_check_stored_values_access)
		*(.text.object_access .text.statsx_observe_function .text.statsx_dry_run_check_function)
		*(.text.statsx_loaded_tables .text.process_utility)

		/* Every transaction */
		*(.text.at_transaction_end .text.at_transaction_event .text.end_transaction)
		*(.text.follow_subscription .text.watch_temporary_samples .text.slot_number)
		*(.text.statsx_restart_new_trials .text.statsx_has_temporary_versions)
		*(.text.statsx_pending_take_own)

		/* A routine */
		*(.text.statsx_plan .text.statsx_available .text.statsx_installation_oid)
		*(.text.statsx_may_have_outer_hints .text.statsx_fingerprint .text.statsx_query_signature)
		*(.text.statsx_pin_find .text.statsx_routine_query_id .text.statsx_overrule_plan_cache)
		*(.text.statsx_routine .text.statsx_routine_accepts .text.statsx_will_skip_execution)
		*(.text.statsx_activity_writes .text.statsx_activity_is_counted .text.make_plan .text.make_routine_plan)
		*(.text.statsx_plan_shape .text.hash_tree .text.hash_trees)
		*(.text.statsx_tag_attach_use .text.statsx_note_add .text.kinds_of .text.statsx_plan_depends_on)
	}
}
INSERT BEFORE .text;
