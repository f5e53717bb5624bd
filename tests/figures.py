"""A section's figures are drawn only when they are wanted."""

from diastrata.report.parts import Chart


def drawn(sections):
    """The same sections, once each of their figures has been made without an error."""
    for section in filter(None, sections):
        for part in section.parts:
            assert not isinstance(part, Chart) or part.draw().axes
    return sections
