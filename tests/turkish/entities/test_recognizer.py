import tarfile

from turkish import find_entities
from turkish.entities.recognizer import load_recognizer
from turkish.resources import DATA_DIRECTORY
from turkish.training import entities, treebanks


def test_entities_of_every_kind():
    text = "Ahmet Yılmaz 3 Mart 2020'de saat 14:30'da Ankara'da Türk Hava Yolları'na 250 TL ödedi. Yüzde on arttı."
    assert [(text[start:end], label) for start, end, label in find_entities(text)] == [
        ("Ahmet Yılmaz", "PERSON"),
        ("3 Mart 2020'de", "DATE"),
        ("saat 14:30'da", "TIME"),
        ("Ankara'da", "LOCATION"),
        ("Türk Hava Yolları'na", "ORGANIZATION"),
        ("250 TL", "MONEY"),
        ("Yüzde on", "PERCENT"),
    ]


def test_the_bundled_models_are_small_and_match_the_feature_extractor(real_data, tmp_path):
    assert sum(path.stat().st_size for path in DATA_DIRECTORY.glob("*.model")) < 15e6
    with tarfile.open(real_data / "turkish.tar.xz") as data:
        data.extract("turkish/wiki-ner/dev.conll", tmp_path, filter="data")
    assert (
        entities.evaluate_recognizer(
            load_recognizer(), treebanks.read_entities(tmp_path / "turkish/wiki-ner/dev.conll")
        )["names"]
        > 76
    )
