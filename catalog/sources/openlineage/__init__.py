"""OpenLineage events: read and checked, folded into what is known of a job, then claimed."""
