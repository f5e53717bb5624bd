"""One module for each job: read tables, call methods, write tables."""
