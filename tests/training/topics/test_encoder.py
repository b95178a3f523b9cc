from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.training.topics.test_annotator import annotate, build_annotator
from training.engine import devices
from training.errors import TrainingError
from training.topics import encoder as encoder_module
from training.topics.encoder import PretrainedEncoder, load_torch_backend, normalize_rows

TEXTS = ["The waiter was rude", "Garson kabaydı", "Pil iki gün dayanıyor ve yarım saatte doluyor", "a"]


@pytest.fixture(scope="module")
def pretrained():
    encoder = PretrainedEncoder()
    try:
        assert encoder.fingerprint
    except TrainingError as error:
        pytest.skip(str(error))
    return encoder


def test_the_int8_and_torch_backends_agree_whatever_the_batch(pretrained):
    embeddings = pretrained.encode(TEXTS)
    assert np.diag(embeddings @ np.concatenate([pretrained.encode([text]) for text in TEXTS]).T).min() > 0.995
    token_ids = [encoding.ids for encoding in pretrained._tokenizer.encode_batch(TEXTS)]
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    reference = normalize_rows(np.concatenate(load_torch_backend(pretrained._directory, device)(token_ids)))
    assert np.diag(embeddings @ reference.T).min() > 0.97


def test_the_default_encoder_labels_turkish_reviews(pretrained, cache):
    texts = ["Odalar tertemizdi ama kahvaltısı berbattı.", "Kahvaltı çok lezzetliydi.", "Temmuzda gittik."]
    annotator = build_annotator(pretrained, cache, texts, ["oda", "kahvaltı"], "tr")
    assert annotate(annotator, texts) == [{"oda": "positive", "kahvaltı": "negative"}, {"kahvaltı": "positive"}, {}]


def test_a_directory_without_a_model_is_refused(tmp_path):
    with pytest.raises(TrainingError, match=r"has no config\.json"):
        PretrainedEncoder(str(tmp_path)).encode(["text"])


@pytest.mark.parametrize(
    ("platform", "device_name", "asks_torch"),
    [("linux", "nvme0", False), ("linux", "nvidiactl", True), ("linux", "dxg", True), ("darwin", "null", True)],
)
def test_torch_selects_the_device_unless_linux_shows_no_gpu(platform, device_name, asks_torch, tmp_path, monkeypatch):
    gpu = torch.device("cuda")
    (tmp_path / device_name).touch()
    monkeypatch.setattr(encoder_module, "_DEVICE_DIRECTORY", tmp_path)
    monkeypatch.setattr(encoder_module, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(devices, "Device", lambda: SimpleNamespace(torch_device=gpu))

    assert encoder_module._find_accelerator() == (gpu if asks_torch else None)
