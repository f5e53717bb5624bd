"""Settings."""

from diastrata.settings.section import Section


class Score(Section):
    pass


class Train(Section):
    pass
