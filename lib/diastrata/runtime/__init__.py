"""The Spark session, table storage, fan-out and tracking."""
