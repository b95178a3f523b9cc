"""The server's project, whose requests never wait for a large store to be counted again."""

from typing import override

from derlem.api.display import Table
from derlem.api.project import Project
from derlem.api.sources import Source

_MAX_INLINE_REVIEWS = 200_000
_CACHE_NAME = "listed sources"


class ServerProject(Project):
    @override
    def list_sources(self) -> Table[Source]:
        """In a large store, the result of the last `refresh_sources`, unless a source was added or removed since."""
        sources: Table[Source] | None = self.get_cache(_CACHE_NAME, 1).get(tuple(self.list_source_names()))
        if sources and sum(source.reviews for source in sources) > _MAX_INLINE_REVIEWS:
            return sources
        return self.refresh_sources()

    def refresh_sources(self) -> Table[Source]:
        sources = super().list_sources()
        self.get_cache(_CACHE_NAME, 1).put(tuple(source.name for source in sources), sources)
        return sources
