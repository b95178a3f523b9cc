"""A card is the element that holds one review. This module separates its own content from the replies in it."""

from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from crawler.extraction.inference.elements import Element, ElementTree, Role, get_node_hints
from crawler.extraction.inference.vocabulary import PHRASES, Hint, normalize_phrase

_REPLY_LABELS = tuple(PHRASES["reply"])
_MIN_REPLY_LENGTH = 4
_MAX_THREAD_DISTANCE = 3  # levels between a reply and the list of replies that holds it


@dataclass(eq=False)
class Card:
    root: Element
    parent: Card | None = None  # the card that this one replies to
    elements: list[Element] = field(default_factory=list)  # without those of replies and nested cards
    reply_blocks: list[list[Element]] = field(default_factory=list)  # the elements of each reply that is no card
    excluded_roots: list[Element] = field(default_factory=list)  # of replies, nested cards and forms

    def has_role(self, role: int) -> bool:
        return any(element.roles & role for element in self.elements)

    def get_hints(self, element: Element, depth: int = 2) -> int:
        """Returns the hints of `element`, with those of the wrappers that hold little else."""
        hints = element.hints
        for ancestor in element.iter_ancestors(depth):
            if ancestor.index <= self.root.index or not ancestor.short_text:
                break
            hints |= ancestor.hints
        return hints


class CardList:
    """The cards that `nodes` are the roots of."""

    def __init__(self, nodes: list[LexborNode], tree: ElementTree | None = None) -> None:
        self.tree = tree or ElementTree(nodes)
        roots = [self.tree.by_node_id[node.mem_id] for node in nodes if node.mem_id in self.tree.by_node_id]
        self.cards = [Card(root) for root in sorted(set(roots), key=lambda root: root.index)]
        self._owners: dict[int, tuple[Card, Element]] = {}
        self._outermost: dict[Card, Card] = {}
        root_indexes = {root.index for root in roots}
        open_cards: list[Card] = []
        threads: list[Card] = []
        for card in self.cards:
            while open_cards and not open_cards[-1].root.contains(card.root):
                open_cards.pop()
            self._outermost[card] = open_cards[0] if open_cards else card
            card.parent = open_cards[-1] if open_cards else _find_thread_parent(card, threads)
            open_cards.append(card)
            if not card.parent:
                threads.append(card)
            self._collect_elements(card, root_indexes)

    def select(self, css: str, cards: list[Card] | None = None) -> dict[Card, list[Element]]:
        """Returns the matches of `css` among each card's own elements. An empty `css` matches the card itself."""
        matches: dict[Card, list[Element]] = {card: [] for card in (self.cards if cards is None else cards)}
        if not css:
            return {card: [card.root] for card in matches}
        for outermost in dict.fromkeys(self._outermost[card] for card in matches):
            for node in outermost.root.node.css(css):
                card, element = self._owners.get(node.mem_id, (None, None))
                if card and element and card in matches and element not in matches[card][-1:]:
                    matches[card].append(element)
        return matches

    def _collect_elements(self, card: Card, root_indexes: set[int]) -> None:
        own: list[Element] = []
        index = card.root.index
        while index < card.root.end:
            element = self.tree.elements[index]
            if own and (index in root_indexes or (element.tag == "form" and element.text_length < 1000)):
                card.excluded_roots.append(element)
                index = element.end
            else:
                own.append(element)
                index += 1
        _split_replies(card, own)
        self._owners.update((element.node.mem_id, (card, element)) for element in card.elements)


def _find_thread_parent(card: Card, threads: list[Card]) -> Card | None:
    """Finds the card that precedes a reply which is beside it in the document, and not inside it."""
    if not threads:
        return None
    previous = threads[-1].root.node
    ancestor_ids: set[int] = set()
    ancestor = previous.parent
    while ancestor and len(ancestor_ids) <= 2 * _MAX_THREAD_DISTANCE:
        ancestor_ids.add(ancestor.mem_id)
        ancestor = ancestor.parent
    is_reply = card.root.hints & ~threads[-1].root.hints & (Hint.REPLY | Hint.NESTED)
    node = card.root.node.parent
    for _ in range(2 * _MAX_THREAD_DISTANCE):
        if not node or not node.is_element_node:
            break
        if node.mem_id in ancestor_ids:
            return threads[-1] if is_reply else None
        is_reply |= get_node_hints(node) & Hint.REPLY
        node = node.parent
    return None


def _split_replies(card: Card, own: list[Element]) -> None:
    """A reply is a block, named or labelled as one, that follows some of the review."""
    first_prose = next((element for element in own if element.prose_length), None)
    block_roots: list[Element] = []
    for element in own[1:] if first_prose else ():
        if block_roots and block_roots[-1].contains(element):
            continue
        root = _find_reply_root(element, card)
        if root and first_prose and root.index > first_prose.index:
            while block_roots and root.contains(block_roots[-1]):
                block_roots.pop()
            block_roots.append(root)
    block_index = 0
    for element in own:
        while block_index < len(block_roots) and block_roots[block_index].end <= element.index:
            block_index += 1
        if block_index < len(block_roots) and block_roots[block_index].contains(element):
            if element is block_roots[block_index]:
                card.reply_blocks.append([])
                card.excluded_roots.append(element)
            card.reply_blocks[-1].append(element)
        else:
            card.elements.append(element)


def _find_reply_root(element: Element, card: Card) -> Element | None:
    is_labelled = is_reply_label(element)
    if is_labelled:
        # The block is the nearest ancestor with more than the label and a date.
        label_length = len(element.own_text)
        for candidate in (element, *element.iter_ancestors(3)):
            if candidate is card.root:
                break
            if _count_prose(candidate) >= label_length + _MIN_REPLY_LENGTH:
                return candidate
    is_named = element.hints & Hint.REPLY and element.text_length >= _MIN_REPLY_LENGTH and not element.link
    return element if is_named and not element.roles & Role.NOT_PROSE and _count_prose(element) else None


def is_reply_label(element: Element) -> bool:
    return 0 < len(element.own_text) <= 60 and normalize_phrase(element.own_text).startswith(_REPLY_LABELS)


def _count_prose(element: Element, depth: int = 8) -> int:
    if not element.short_text or not depth:
        return element.text_length
    return element.prose_length + sum(_count_prose(child, depth - 1) for child in element.children)
