"""How many runs one layer's search and confirmation take, before any is made."""

from msgspec import Struct

from skilleval.analysis.regressions import CONFIRMING_REPEATS
from skilleval.improve.confirmation import planned_looks
from skilleval.improve.measurements import first_look
from skilleval.improve.race import HEAT_CASES
from skilleval.improve.search import MOST_FINALISTS
from skilleval.project.settings import ImproveSettings

# One that is kept, and two that find nothing more.
_TYPICAL_ROUNDS = 3
_TYPICAL_FINALISTS = 2


class Size(Struct, frozen=True):
    """Runs are counted for one model."""

    rounds: int
    runs: int
    """Of a typical attempt that succeeds."""
    most_runs: int


def size_of_search(
    train: int, held_out: int, repeats: int, settings: ImproveSettings, sections: int, has_improver: bool
) -> Size:
    cases, stepped = train + held_out, min(repeats, first_look(held_out))
    heats, final = settings.candidates * min(HEAT_CASES, train), cases * stepped
    ablation = sections * train * stepped
    rounds = min(_TYPICAL_ROUNDS, settings.rounds) * has_improver
    search = rounds * heats + min(rounds, _TYPICAL_FINALISTS) * final if rounds else ablation + final
    confirmation = 2 * (held_out * planned_looks(held_out)[:2][-1] + train * stepped)

    combining = 2 * (settings.candidates - 1) * train
    longest_round = heats + combining + MOST_FINALISTS * cases * max(2, stepped)
    # Designed cases need the original's and the baseline's runs too.
    fixed = 2 * cases * (max(2, repeats) + CONFIRMING_REPEATS)
    most = settings.rounds * longest_round * has_improver + 2 * ablation + final + fixed
    return Size(rounds, search + confirmation, most)
