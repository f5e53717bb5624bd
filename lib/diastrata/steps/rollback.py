"""Give the `champion` alias back to the version that the champion replaced."""

import logging

from diastrata.errors import InputError
from diastrata.runtime import registry, tracking
from diastrata.runtime.output import opened
from diastrata.runtime.run import Run

log = logging.getLogger(__name__)


def execute(run: Run) -> None:
    name = run.settings.train.model_name
    with opened(run.settings):
        champion = registry.load(run.settings, tracking.CHAMPION)
        if not (earlier := champion.provenance["replaces"]):
            raise InputError(
                f"Version {champion.version} is the first champion of {name}: there is none before it."
            )
        tracking.crown(run.settings, name, earlier)
    log.info("The champion of %s is version %s again, in place of %s.", name, earlier, champion.version)
