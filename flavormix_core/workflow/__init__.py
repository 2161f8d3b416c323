"""Run descriptions, the cache, the job queue, toys and export."""
