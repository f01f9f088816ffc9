"""One skill's review, apart from HTTP. The workspace is read anew, so a reload shows the latest build."""

import threading
from collections.abc import Sequence

from skilleval.analysis.benchmark import Benchmark
from skilleval.project.files import digest_bytes
from skilleval.project.paths import Workspace
from skilleval.project.records import read_optional
from skilleval.reports.inputs import load_report_inputs
from skilleval.reports.outputs.attachments import Attachments, Maker
from skilleval.reports.review.blind import render_blind
from skilleval.reports.review.saving import LONGEST_COMMENT, FeedbackEdit, save_edits
from skilleval.reports.review.state import ResultIndex, ReviewState
from skilleval.reports.skill_page import render_report

ATTACHMENTS = "attachments"


class ReviewSite:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.slug = workspace.folder.name
        self.identity = digest_bytes(bytes(workspace.folder.resolve()))[:16]
        """A page names it with every change, as its port may since have gone to another skill."""
        self._makers: dict[str, Maker] = {}
        self._index: tuple[int | None, ResultIndex] = None, ResultIndex(None)
        self._indexing = threading.Lock()

    def page(self, blind: bool) -> str:
        inputs = load_report_inputs(self.workspace)
        review = {
            "identity": self.identity,
            "slug": self.slug,
            "blind": blind,
            "longestComment": LONGEST_COMMENT,
            "state": ResultIndex(inputs.benchmark).state_of(inputs.feedback),
        }
        attachments = Attachments(ATTACHMENTS, self._makers.__setitem__)
        return (render_blind if blind else render_report)(inputs, attachments, review)

    def attachment(self, name: str) -> str | None:
        # The page may be one that an earlier server made.
        for blind in (False, True):
            if name not in self._makers:
                self.page(blind)
        return self._makers[name]() if name in self._makers else None

    def save(self, edits: Sequence[FeedbackEdit]) -> ReviewState:
        index = self._latest_index()
        return index.state_of(save_edits(self.workspace, edits, index))

    def _latest_index(self) -> ResultIndex:
        """Open pages ask every few seconds, and a benchmark can be megabytes."""
        path = self.workspace.benchmark
        with self._indexing:
            written = path.stat().st_mtime_ns if path.is_file() else None
            if written != self._index[0]:
                self._index = written, ResultIndex(read_optional(path, Benchmark))
            return self._index[1]
