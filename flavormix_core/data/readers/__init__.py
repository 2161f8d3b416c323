"""Files in, columns out: CSV and TSV, Parquet, and ROOT."""
