"""Each table's name, meaning and columns, declared once, in a module for each study."""
