"""Settings."""

from diastrata.settings.section import Section


class Download(Section):
    pass


class Outcomes(Section):
    pass
