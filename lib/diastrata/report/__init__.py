"""Tables to one HTML file."""
