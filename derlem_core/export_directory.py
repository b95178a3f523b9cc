"""An export's directory, with the counts that its manifest gives."""

from dataclasses import dataclass, field
from pathlib import Path

from derlem_core.manifest import Manifest


@dataclass(frozen=True)
class ExportDirectory:
    path: Path
    manifest: Manifest = field(repr=False)

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def splits(self) -> dict[str, int]:
        """The number of reviews in each split."""
        return dict(self.manifest.splits)

    @property
    def reviews(self) -> int:
        return self.manifest.review_count

    @property
    def dropped(self) -> dict[str, int]:
        """The number of reviews that each step dropped, for the steps that dropped any."""
        return {count.step: count.dropped_count for count in self.manifest.counts if count.dropped_count}
