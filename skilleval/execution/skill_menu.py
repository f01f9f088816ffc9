"""What an agent knows of a skill before loading it, and which other skills it stands among."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from skilleval.project.files import digest_value
from skilleval.skills.skill import Skill

MAX_NEIGHBOURS = 10
# Scripts that are written without spaces are compared by pairs of characters.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# Not compiled here: that takes 5 ms, which every unchanged build would pay.
_TERM = rf"(?=([{_UNSPACED}]{{2}}))|([^\W_{_UNSPACED}]{{2,}})"
_STEM_LETTERS = 6
# A word in more descriptions than this says little, and would make the search quadratic.
_MOST_SHARING = 100


class Listing(Struct, frozen=True, omit_defaults=True):
    slug: str
    name: str
    description: str
    """With the frontmatter's `when_to_use` after it."""
    members: tuple["Listing", ...] = ()
    """Of a bundle, which is listed as its members."""
    model_may_invoke: bool = True

    @property
    def shown(self) -> tuple["Listing", ...]:
        """What an agent sees of it: nothing, if only a person may start it."""
        return tuple(listing for listing in self.members or (self,) if listing.model_may_invoke)


def listing_of(slug: str, skill: Skill) -> Listing:
    description = " - ".join(filter(None, [skill.description, skill.when_to_use]))
    members = tuple(listing_of(slug, member.skill) for member in skill.members)
    return Listing(slug, skill.name, description, members, skill.model_may_invoke)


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


def most_similar(listings: Sequence[Listing], slugs: Iterable[str]) -> dict[str, tuple[Listing, ...]]:
    """For these slugs, the skills that share the most rare words with each; the ring fills what is left."""
    by_slug = {listing.slug: listing for listing in listings}
    terms, sharing = {listing.slug: _terms_of(listing) for listing in listings}, defaultdict(list)
    for listing in listings:
        for term in terms[listing.slug] if listing.shown else ():
            sharing[term].append(listing.slug)
    ring, chosen = choose_neighbours(listings), {}
    for slug in slugs:
        scores: dict[str, float] = defaultdict(float)
        for others in (sharing[term] for term in terms[slug] if 0 < len(sharing[term]) <= _MOST_SHARING):
            rarity = math.log(1 + len(listings) / len(others)) ** 2
            for other in others:
                scores[other] += rarity / math.sqrt(len(terms[other]))
        scores.pop(slug, None)
        nearest = heapq.nsmallest(MAX_NEIGHBOURS, scores, key=lambda other: (-round(scores[other], 9), other))
        company = [*dict.fromkeys([*nearest, *(listing.slug for listing in ring[slug])])][:MAX_NEIGHBOURS]
        chosen[slug] = tuple(by_slug[other] for other in sorted(company))
    return chosen


def _terms_of(listing: Listing) -> list[str]:
    text = " ".join(f"{each.name} {each.description}" for each in listing.members or (listing,))
    return sorted({(pair or word)[:_STEM_LETTERS] for pair, word in re.findall(_TERM, text.casefold())})


def rivals_of(listing: Listing, neighbours: Sequence[Listing]) -> list[Listing]:
    """One neighbour for each name, and no copy of the skill itself, which would take its queries."""
    by_name = {rival.name.casefold(): rival for neighbour in neighbours for rival in neighbour.shown}
    own = (listing, *listing.members)
    return [
        rival
        for name, rival in by_name.items()
        if not any(name == each.name.casefold() or rival.description == each.description for each in own)
    ]


def in_order(listings: Iterable[Listing], repeat: int) -> tuple[Listing, ...]:
    """Shuffled by the repeat number, since models favour what is listed first."""
    return tuple(sorted(listings, key=lambda listing: digest_value([repeat, listing.name])))
