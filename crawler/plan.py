"""What to crawl. A source stores its plan, so that it can be crawled and reparsed by name."""

from dataclasses import asdict, dataclass, field
from typing import Any

KINDS = ("auto", "schema", "blog")


@dataclass(frozen=True)
class Plan:
    target: str  # a site's name, a definition's file, or a URL
    base_url: str | None = None
    kind: str = "auto"  # how to read a URL that no definition covers
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    public_only: bool = False  # refuses a private address even for the named host; set for crawls started over HTTP
    more_targets: list[str] = field(default_factory=list)  # on any hosts
    follow: bool = True  # if false, the crawl reads only the targets' own reviews, and discovers no other pages

    @property
    def targets(self) -> list[str]:
        return [self.target, *self.more_targets]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)
