"""Reading Delta and Iceberg tables: their libraries read the log, and ParquetReader the files."""
