"""What an agent knows of a skill before loading it, and which other skills it stands among."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from skilleval.project.files import digest_value

MAX_NEIGHBOURS = 10


class Listing(Struct, frozen=True):
    slug: str
    name: str
    description: str


def choose_neighbours(listings: Iterable[Listing]) -> dict[str, tuple[Listing, ...]]:
    """For each slug, the skills that follow it on a ring ordered by a hash of the slug.

    So one skill added, removed or described anew changes the company of ten others at most.
    """
    ring = sorted(listings, key=lambda listing: digest_value(listing.slug))
    steps = range(1, min(MAX_NEIGHBOURS, len(ring) - 1) + 1)
    return {
        listing.slug: tuple(ring[(place + step) % len(ring)] for step in steps)
        for place, listing in enumerate(ring)
    }


def rivals_of(listing: Listing, neighbours: Sequence[Listing]) -> list[Listing]:
    """One neighbour for each name, and no copy of the skill itself, which would take its queries."""
    by_name = {neighbour.name.casefold(): neighbour for neighbour in neighbours}
    by_name.pop(listing.name.casefold(), None)
    return [rival for rival in by_name.values() if rival.description != listing.description]


def in_order(listings: Iterable[Listing], repeat: int) -> tuple[Listing, ...]:
    """Shuffled by the repeat number, since models favour what is listed first."""
    return tuple(sorted(listings, key=lambda listing: digest_value([repeat, listing.name])))
