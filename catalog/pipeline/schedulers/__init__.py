"""Files for Airflow, Cloud Composer and Dagster, in which each task runs `lineage run`."""
