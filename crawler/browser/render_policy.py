"""Decides whether to render a page that might show more in a browser, from earlier pages of its URL template."""

from collections import Counter

_INITIAL_RENDER_COUNT = 3


class RenderPolicy:
    def __init__(self) -> None:
        self.productive_templates: set[str] = set()
        self._unproductive_counts: Counter[str] = Counter()
        self._candidate_counts: Counter[str] = Counter()

    def should_render(self, template: str) -> bool:
        if template in self.productive_templates or self._unproductive_counts[template] < _INITIAL_RENDER_COUNT:
            return True
        # A shop's first products may have no reviews, so pages are still sampled, at powers of two.
        self._candidate_counts[template] += 1
        return self._candidate_counts[template].bit_count() == 1

    def record_render(self, template: str, *, is_productive: bool) -> None:
        """Call this only for a render that finished. `is_productive` means that it added reviews or links."""
        if is_productive:
            self.productive_templates.add(template)
        else:
            self._unproductive_counts[template] += 1
