"""Settings."""

from diastrata.settings.section import Section


class Subpopulations(Section):
    pass
