"""Reads a rating widget: a label, a data attribute, a bar's width, a row of stars, a class or a bare number."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby

from crawler.extraction.inference.elements import LABEL_ATTRIBUTES, Element, Role, get_image_name
from crawler.extraction.inference.rating_labels import is_glyph_row, parse_rating_label
from crawler.extraction.inference.vocabulary import TABLES, Hint, get_name_hints, split_name
from crawler.parsing.ratings import Rating

_STATES = {name: frozenset(TABLES["stars"][name].split()) for name in ("empty", "half", "full")}
_NUMBER_WORDS = {word: value for value, words in enumerate(TABLES["stars"]["numbers"], 1) for word in words.split()}
_NUMBER = re.compile(r"\d{1,3}(?:[.,]\d{1,2})?")
_WIDTH = re.compile(r"(?<![\w-])(?:width|--[\w-]*(?:percent|fill|width)[\w-]*): *(?:calc\()?(\d{1,3}(?:\.\d+)?)%")
_CSS_VARIABLE = re.compile(r"--[\w-]*(?:rating|score|stars?|value): *(\d{1,2}(?:\.\d+)?) *(?:;|$)")
_NUMBERED_NAME = re.compile(r"(.*?[a-zA-Z][_-]{0,2})(\d{1,3})(?:[_.-](\d))?")
_LEADING_NUMBER = re.compile(r"(\d)(?:[_.-]?([05]))?[_-]?([a-zA-Z].*)")
_SIZE_NAME = re.compile(r"size|width|height|col|margin|padding|icon|font|clip|(?:^|-)(?:[mp][trblxy]?|[wh])-$", re.I)
_PAINT = re.compile(r"""(?<![\w-])(?:fill|color|href|class)[=:] *["']?([^"';>]+)""")
_STAR_FILL = re.compile(r"data-[\w-]*(?:clip|fill|percent)[\w-]*=.(\d{1,3})|clip-(\d{1,3})")
_MAX_WIDGET_SIZE = 60  # elements


def read_rating(widget: Element) -> Rating | None:
    """Returns the widget's rating. A `scale` of None is not stated."""
    rating, _ = read_rating_evidence(widget)
    return rating


def read_rating_evidence(widget: Element) -> tuple[Rating | None, bool]:
    """Tries each kind of evidence, the most explicit first. Also returns whether it was only a number in the text."""
    if widget.parent and _is_single_star(widget) and _is_icon(widget):  # the row has no element of its own
        rating = _read_mixed_stars(widget.parent) or _read_uniform_stars(widget.parent)
        return rating if rating and rating.value else None, False
    elements = list(_iter_widget(widget))
    for read in _READERS:
        for element in elements:
            if (rating := read(element)) and rating.value is not None:
                is_valid = 0 < rating.value <= (rating.scale or 100)  # widgets print 0 for "not rated"
                return rating if is_valid else None, read is _read_number
    return None, False


def choose_scale(ratings: list[Rating], default: float | None = None) -> float:
    """Returns the scale for those of a page's `ratings` that state none."""
    stated = next((rating.scale for rating in ratings if rating.scale), 5)
    highest = max((rating.value or 0 for rating in ratings if not rating.scale), default=0)
    return next((scale for scale in (default or stated, 10, 20) if highest <= scale), 100)


def _iter_widget(widget: Element) -> Iterator[Element]:
    stack = [widget]
    for _ in range(_MAX_WIDGET_SIZE):
        if not stack:
            return
        element = stack.pop()
        yield element
        stack += [child for child in element.children[_MAX_WIDGET_SIZE::-1] if not child.roles & Role.DATE]


def _is_single_star(element: Element) -> bool:
    """One star of a row has its own label or number, which is its position and not the rating."""
    siblings = element.parent.children[:11] if element.parent else []
    names = element.attributes.keys() - {"class", "style"}
    similar = [sibling for sibling in siblings if sibling.tag == element.tag and names <= sibling.attributes.keys()]
    similar = [node for node in similar if not element.roles & ~node.roles & Role.RATING]
    return len(similar) >= 3 and element.text_length <= 1 and all(element.text_length <= 1 for element in similar)


def _read_label(element: Element) -> Rating | None:
    for name in LABEL_ATTRIBUTES:
        if (rating := parse_rating_label(element.attributes.get(name) or "")) and not _is_single_star(element):
            return rating
    if element.roles & Role.RATING_LABEL and not is_glyph_row(element.short_text):
        return parse_rating_label(element.short_text) or parse_rating_label(element.own_text)
    # The value and the scale may each be in an element of their own.
    is_split = len(element.children) > 1 and not element.own_text and not is_glyph_row(element.short_text)
    return parse_rating_label(element.short_text) if is_split else None


def _read_attribute(element: Element) -> Rating | None:
    for name, value in element.attributes.items():
        if not value or not _NUMBER.fullmatch(value):
            continue
        tokens = split_name(name)
        is_value = name in ("content", "value", "data-value", "aria-valuenow") or get_name_hints(name) & Hint.RATING
        is_other = {"id", "count", "max", "best", "total", "size", "width", "index"}.intersection(tokens)
        if is_value and not is_other and not _is_single_star(element):
            stated_scale = element.attributes.get("max") or element.attributes.get("aria-valuemax") or ""
            return Rating(float(value.replace(",", ".")), float(stated_scale) if stated_scale.isdecimal() else None)
    match = _CSS_VARIABLE.search(element.attributes.get("style") or "")
    return Rating(float(match[1]), None) if match else None


def _read_width(element: Element) -> Rating | None:
    match = _WIDTH.search(element.attributes.get("style") or "")
    if not match or float(match[1]) > 100:
        return None
    # Each star of a row may have a bar of its own.
    if _is_single_star(element) or (element.parent and _is_single_star(element.parent)):
        return None
    return Rating(round(float(match[1]) / 20, 1), 5)


def _read_mixed_stars(element: Element) -> Rating | None:
    """Counts a row in which some stars differ from the others."""
    stars = _list_stars(element)
    if len(stars) not in (5, 10):
        return None
    states = [_describe_star(star) for star in stars]
    runs = [(state, len(list(group))) for state, group in groupby(states)]
    if not 2 <= len(runs) <= 3:
        return None
    shared = frozenset.intersection(*(state for state, _ in runs))
    fills = [_get_fill(state - shared) for state, _ in runs]
    if len(runs) == 3:
        if runs[1][1] != 1:
            return None
        fills[1] = 0.5
    if fills[0] == 0 or (fills[-1] == 1 and fills[0] != 1):  # a right-to-left row
        runs.reverse()
        fills.reverse()
    defaults = [1, *[0] * (len(runs) - 1)]
    weights = [default if fill is None else fill for fill, default in zip(fills, defaults, strict=True)]
    if weights[-1] == weights[0]:
        weights[-1] = 0
    return Rating(sum(weight * count for weight, (_, count) in zip(weights, runs, strict=True)), len(stars))


def _read_uniform_stars(element: Element) -> Rating | None:
    """Counts a row of equal stars, as on a top rating or on a site that omits the empty ones."""
    stars = _list_stars(element)
    if not stars or len(stars) > 10 or (len(stars) == 1 and stars[0].children):
        return None
    if len(stars) < 5 and not all(_is_named_star(star) for star in stars):
        return None
    states = [_describe_star(star) for star in stars]
    if len(set(states[:-1])) > 1:
        return None
    if states[0] & _STATES["empty"] - {"none", "stroke"} and not states[0] & _STATES["full"]:
        return Rating(0, None)
    return Rating(len(stars) - (0.5 if states[-1] & _STATES["half"] else 0), None)


def _is_named_star(star: Element) -> bool:
    return bool(star.roles & Role.RATING) or any(get_name_hints(token) & Hint.RATING for token in _describe_star(star))


def _list_stars(element: Element) -> list[Element]:
    if len(element.children) > 12:
        return []
    icons = [child for child in element.children if child.tag not in ("br", "input", "meta") and _is_icon(child)]
    icons = [icon for icon in icons if icon.roles & Role.RATING or not element.text_length] or icons
    return [icon for icon in icons if icon.tag == icons[len(icons) // 2].tag]


def _is_icon(element: Element) -> bool:
    is_ligature = element.short_text in ("star", "star_border", "star_half", "star_outline", "grade")
    return (element.text_length <= 1 or is_ligature) and element.end - element.index <= 5


def _describe_star(star: Element) -> frozenset[str]:
    """Returns the tokens of everything that could paint a star, without its position in the row."""
    markup = (star.node.html or "")[:4000]
    paints = [paint for paint in _PAINT.findall(markup) if "url(" not in paint]
    tokens = {token for paint in paints for token in split_name(paint)}
    tokens |= {paint.strip().lower() for paint in paints if paint.startswith(("#", "rgb")) and "star" not in paint}
    tokens.update(split_name(get_image_name(star.children[0] if star.children else star)), split_name(star.short_text))
    tokens.update(re.findall(r'<path[^>]*\sd="([^"]*)', markup))
    if match := _STAR_FILL.search(markup) or _WIDTH.search(markup):
        percentage = float(match[match.lastindex or 0])
        return frozenset(["full" if percentage > 75 else "half" if percentage > 25 else "empty"])
    layers = [_STATES["empty"].isdisjoint(split_name(" ".join(layer.classes))) for layer in star.children]
    if len(layers) == 2 and layers[0] != layers[1] and star.children[0].tag == "i":  # a fill under an outline
        return frozenset(["star", "half" if "half" in tokens else "full"])
    if star.short_text in ("☆", "✩"):
        tokens.add("empty")
    return frozenset(tokens - _NUMBER_WORDS.keys() - {"first", "last"})


def _get_fill(tokens: frozenset[str]) -> float | None:
    return next((fill for name, fill in (("half", 0.5), ("empty", 0), ("full", 1)) if tokens & _STATES[name]), None)


def _read_glyphs(element: Element) -> Rating | None:
    """Reads a row that is one text, and is not the plain five stars over which a style draws the rating."""
    text = element.own_text
    return parse_rating_label(text) if is_glyph_row(text) and text.replace(" ", "") != "★" * 5 and text[1:] else None


def _read_any_glyphs(element: Element) -> Rating | None:
    return parse_rating_label(element.own_text) if is_glyph_row(element.own_text) else None


def _read_name(element: Element) -> Rating | None:
    """Reads `star-4`, `rating_45`, `stars-4-5`, `five-stars` or `4stars.png`."""
    if _is_single_star(element):
        return None
    has_glyphs = is_glyph_row(element.own_text)
    for name in (*element.classes, get_image_name(element)):
        name = name[:80]
        if match := _NUMBERED_NAME.fullmatch(name):
            prefix, whole, fraction = match.groups()
        elif match := _LEADING_NUMBER.fullmatch(name):
            whole, fraction, prefix = match.groups()
        else:
            tokens = split_name(name)
            value = next(filter(None, map(_NUMBER_WORDS.get, tokens)), None)
            if value and get_name_hints(name) & Hint.RATING:
                return Rating(value + 0.5 * ("half" in tokens), 5)
            continue
        is_abbreviated = prefix in ("s", "r", "n") and element.hints & Hint.RATING
        last_token = "".join(split_name(prefix)[-1:])
        is_named = get_name_hints(name) & Hint.RATING and (get_name_hints(last_token) & Hint.RATING or len(name) < 24)
        if (is_named or is_abbreviated) and not _SIZE_NAME.search(prefix):
            number = int(whole)
            if fraction or (number <= 10 and len(whole) == 1):
                return Rating(float(f"{whole}.{fraction or 0}"), None)
            if number == 10 and (has_glyphs or last_token == "rated"):  # it counts half stars
                return Rating(5, 5) if has_glyphs else Rating(10, 10)
            if number % 5 == 0 and number <= 100:
                return Rating(number / 10, 5) if number <= 50 else Rating(number / 20, 5)
    return None


def _read_number(element: Element) -> Rating | None:
    match = _NUMBER.fullmatch(element.own_text.strip("() "))
    value = float(match[0].replace(",", ".")) if match else None
    return Rating(value, None) if value is not None and value <= 100 else None


_READERS: tuple[Callable[[Element], Rating | None], ...] = (
    _read_label,
    _read_attribute,
    _read_width,
    _read_mixed_stars,
    _read_glyphs,
    _read_name,
    _read_number,
    _read_uniform_stars,
    _read_any_glyphs,
)
