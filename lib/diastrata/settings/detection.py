"""Settings."""

from diastrata.settings.section import Section


class Compare(Section):
    pass


class Detect(Section):
    pass
