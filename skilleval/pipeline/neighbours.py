"""The other skills that are offered beside a skill in its trigger test."""

from skilleval.execution.skill_menu import Listing, choose_neighbours, most_similar
from skilleval.pipeline.session import Session


def neighbours_by_slug(session: Session) -> dict[str, tuple[Listing, ...]]:
    """Over the whole registry, so that a shard asks the same questions as a full build."""
    known = [indexed.facts for indexed in session.registry.values()]
    listings = [facts.listing for facts in known if facts.listing]
    if session.settings.trigger_neighbours != "similar":
        return choose_neighbours(listings)
    tested = [facts.listing for facts in known if facts.has_triggers or facts.needs_cases]
    # One with no queries yet is tested only by `improve`, which designs some.
    return choose_neighbours(listings) | most_similar(listings, [each.slug for each in tested if each])
