"""Generates Turkish film reviews from phrase templates, so model scores on them are not meaningful.

The phrases depend on the rating, the film's genre and the author, which gives a model conditions to learn.
Some reviews get noise (typos, emoji, capitals, repetition), so that each dataset version has text to clean.
"""

import datetime as dt
import random
from collections.abc import Iterator

from db.records import Item, Review
from derlem.practice.films import RATING_MAX

_TITLE_ADJECTIVES = ["Sessiz", "Kayıp", "Son", "Issız", "İnce", "Uzak", "Kırık", "Mavi", "Yorgun", "Gizli"]
_TITLE_NOUNS = ["Liman", "Bahçe", "İstasyon", "Ada", "Sokak", "Vadi", "Köprü", "Orman"]
_GENRES = {
    "Dram": ["aile hikayesi", "duygusal sahneler", "karakterlerin değişimi"],
    "Komedi": ["espriler", "komik sahneler", "mizah anlayışı"],
    "Korku": ["gerilim", "karanlık atmosfer", "korku sahneleri"],
    "Aksiyon": ["dövüş sahneleri", "kovalamaca", "görsel efektler"],
}
_ASPECTS = ["senaryo", "oyunculuk", "kurgu", "müzikler", "diyaloglar", "final"]
# Indexed by sentiment: low, middle and high ratings.
_OPENINGS = [
    ["Hiç beğenmedim.", "Tam bir hayal kırıklığı.", "Çok kötü bir film.", "İzlerken çok sıkıldım."],
    ["Fena değil.", "Ortalama bir film.", "İdare eder.", "Beklentimin biraz altında kaldı."],
    ["Çok güzel bir film.", "Gerçekten harika bir yapım.", "Çok beğendim.", "İzlediğim en iyi filmlerden biri."],
]
_VERDICTS = [
    ["çok zayıf", "berbat", "hiç olmamış", "çok sıkıcı"],
    ["fena değil", "yer yer iyi", "biraz sıradan", "daha iyi olabilirdi"],
    ["çok başarılı", "mükemmel", "çok etkileyici", "gerçekten güzel"],
]
_ENDINGS = [
    ["Tavsiye etmem.", "Vaktinize yazık.", "Sakın izlemeyin."],
    ["Boş vakitte izlenir.", "Bir kez izlenebilir.", "Karar sizin."],
    ["Herkes izlemeli.", "Kesinlikle tavsiye ederim.", "Sakın kaçırmayın."],
]
_AUTHOR_PHRASES = ["Bence", "Açıkçası", "Bana göre", "Özellikle", "Doğrusu"]
_TYPOS = {"çok": "cok", "güzel": "guzel", "Herkes": "Herkez", "değil": "degil"}


def generate_records(
    reviews: int = 3000, films: int = 60, members: int = 250, seed: int = 0
) -> Iterator[Review | Item]:
    rng = random.Random(seed)
    titles = [f"{adjective} {noun}" for adjective in _TITLE_ADJECTIVES for noun in _TITLE_NOUNS]
    rng.shuffle(titles)
    items = []
    for film_index in range(films):
        sequel, title_index = divmod(film_index, len(titles))
        title = titles[title_index] + (f" {sequel + 1}" if sequel else "")
        genre = rng.choice(list(_GENRES))
        item = Item(id=f"film{film_index}", title=title, categories=[genre])
        items.append((item, genre, rng.uniform(1.5, 4.5)))
        yield item
    # Popularity has a long tail, so the last films have too few reviews to be exported.
    weights = [1 - 0.97 * film_index / films for film_index in range(films)]
    for item, genre, mean_rating in rng.choices(items, weights, k=reviews):
        member = rng.randrange(members)
        rating = min(5, max(0.5, round(rng.gauss(mean_rating, 1) * 2) / 2))
        yield Review(
            item=item.id,
            author=None if rng.random() < 0.05 else f"uye{member:04}",
            rating=rating,
            rating_max=RATING_MAX,
            date=dt.date(2015, 1, 1) + dt.timedelta(days=rng.randrange(3650)),
            text=_add_noise(rng, _generate_text(rng, genre, rating, _AUTHOR_PHRASES[member % len(_AUTHOR_PHRASES)])),
        )


def _generate_text(rng: random.Random, genre: str, rating: float, author_phrase: str) -> str:
    sentiment = (rating > 2) + (rating >= 4)
    verdicts = rng.sample(_VERDICTS[sentiment], 2)
    sentences = [
        rng.choice(_OPENINGS[sentiment]),
        f"{author_phrase} {rng.choice(_GENRES[genre])} {verdicts[0]}, {rng.choice(_ASPECTS)} ise {verdicts[1]}.",
        rng.choice(_ENDINGS[sentiment]),
    ]
    if rng.random() < 0.3:
        sentences.append(f"Puanım 10 üzerinden {rating * 2:.0f}.")
    return " ".join(sentences)


def _add_noise(rng: random.Random, text: str) -> str:
    random_value = rng.random()
    if random_value < 0.15:
        return " ".join(_TYPOS.get(word, word) for word in text.split(" "))
    if random_value < 0.22:
        return text.replace(". ", "...", 1).removesuffix(".") + "!!! 🎬"
    if random_value < 0.26:
        return text.replace("i", "İ").upper()
    return "\n".join([text] * 25) if random_value < 0.265 else text
