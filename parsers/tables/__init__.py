"""Tables: CSV, Excel, Parquet, JSON Lines and data frames."""
