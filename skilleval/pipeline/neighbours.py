"""The other skills that are offered beside a skill in its trigger test."""

from skilleval.execution.skill_menu import Listing, choose_neighbours
from skilleval.pipeline.session import Session


def neighbours_by_slug(session: Session) -> dict[str, tuple[Listing, ...]]:
    """Over the whole registry, so that a shard asks the same questions as a full build."""
    readable = [indexed for indexed in session.registry.values() if indexed.facts.readable]
    return choose_neighbours([Listing(o.slug, o.facts.name, o.facts.description) for o in readable])
