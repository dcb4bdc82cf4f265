"""Dataset storage: Parquet shards and a manifest."""
