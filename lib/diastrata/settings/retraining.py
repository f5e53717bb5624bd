"""The gates between a challenger and the `champion` alias."""

from pydantic import Field, PositiveFloat

from diastrata.settings.section import Section


class Retrain(Section):
    largest_shift: PositiveFloat = 1.5
    """How far a variable's median may move in a new release, in SDs of its logarithm."""
    largest_decay: PositiveFloat = 0.25
    """How much of a strong rank correlation a new release may lose."""
    largest_accuracy_loss: float = Field(0.02, ge=0, le=1)
    """How much less accurate than the champion the challenger may be on the hold-out."""
    most_changed: float = Field(0.15, ge=0, le=1)
    """The share of people whose likeliest subtype may change."""
    least_kept: float = Field(0.7, ge=0, le=1)
    """The share of each subtype's people who must keep it, so that its name keeps its meaning."""
