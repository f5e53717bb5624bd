"""Raw files to the participants table."""
