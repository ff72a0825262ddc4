"""The cost of syncing with Label Studio on PostgreSQL, for large projects and for many."""
