from collections import Counter
from dataclasses import replace

import pytest
import torch

from training.generation.data.examples import TextExamples
from training.generation.data.subwords import Subwords
from training.generation.data.vocabulary import BOS, EOS, UNK, Vocabulary
from training.generation.data.word_ngrams import mark_word_starts
from training.generation.decoding import search
from training.generation.decoding.constraints import Control, WordConstraints
from training.generation.decoding.lexicon import Lexicon, build_trie_keys
from training.generation.decoding.sampling import Stopping
from training.generation.decoding.search import Decoding, decode, unpad_texts
from training.generation.generator import Generator
from training.generation.models.att2seq import Att2Seq


class ConstantModel:
    """Returns the same logits at every step, and records each step's batch size."""

    def __init__(self, weights, size=8):
        self.logits = torch.tensor([float(weights.get(token, 0)) for token in range(size)]).log()
        self.batch_sizes = []

    def start(self, conditions):
        return (conditions,)

    def step(self, tokens, state):
        assert len(state[0]) == len(tokens)
        self.batch_sizes.append(len(tokens))
        return self.logits.repeat(len(tokens), 1), state


def decode_tokens(model, conditions, settings, **options):
    return unpad_texts(decode(model, conditions, settings, torch.Generator().manual_seed(0), **options))


def generate_tokens(
    model, conditions, temperature=0, method=None, candidates=3, end_penalty=0, block_repeats=0, max_tokens=30
):
    method = method or ("sample" if temperature else "greedy")
    settings = Decoding(method, candidates, temperature, end_penalty, block_repeats, max_tokens)
    return decode_tokens(model, conditions, settings)


def test_a_text_is_never_empty_or_unknown():
    assert generate_tokens(ConstantModel({UNK: 9, EOS: 5, 4: 1}), torch.zeros(1)) == [[4]]


def test_the_end_penalty_lengthens_texts_up_to_the_limit():
    assert generate_tokens(ConstantModel({EOS: 2, 4: 1}), torch.zeros(1), end_penalty=1, max_tokens=5) == [[4] * 5]


def test_the_echo_penalty_suppresses_recent_tokens():
    settings = Decoding("greedy", 1, 1, 0, 0, 3, echo_penalty=1)
    assert decode_tokens(ConstantModel({4: 4, 5: 3, 6: 1}), torch.zeros(1), settings) == [[4, 5, 4]]


def test_samples_follow_the_models_distribution():
    counts = Counter(
        text[0] for text in generate_tokens(ConstantModel({UNK: 9, 4: 1, 6: 3}), torch.zeros(4000), 1, max_tokens=1)
    )
    assert counts.keys() == {4, 6}
    assert counts[6] / 4000 == pytest.approx(0.75, abs=0.03)


def test_finished_rows_leave_the_batch():
    model = ConstantModel({EOS: 1, 4: 1})
    texts = generate_tokens(model, torch.zeros(200), temperature=1)
    assert sum(model.batch_sizes) == sum(len(text) + 1 for text in texts)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_blocked_ngrams_never_recur(order):
    for text in generate_tokens(ConstantModel({EOS: 0.01, 4: 9, 5: 3, 6: 1}), torch.zeros(20), 1, block_repeats=order):
        ngrams = [tuple(text[start : start + order]) for start in range(len(text) - order + 1)]
        assert len(ngrams) == len(set(ngrams)) > 0


class BigramModel:
    """A bigram model. 4 is the most probable first token, but the most probable text starts with 5."""

    def __init__(self):
        weights = {
            BOS: {4: 0.6, 5: 0.4},
            4: {6: 0.4, 7: 0.3, 5: 0.3},
            5: {EOS: 1},
            6: {EOS: 0.5, 7: 0.3, 6: 0.2},
            7: {EOS: 0.4, 7: 0.6},
        }
        self.logits = torch.stack([ConstantModel(weights.get(token, {EOS: 1})).logits for token in range(8)])

    def start(self, conditions):
        return (conditions,)

    def step(self, tokens, state):
        return self.logits[tokens], state


def test_beam_search_finds_the_text_that_greedy_misses():
    assert generate_tokens(BigramModel(), torch.zeros(2)) == [[4, 6]] * 2
    assert generate_tokens(BigramModel(), torch.zeros(2), method="beam", candidates=1) == [[4, 6]] * 2
    assert generate_tokens(BigramModel(), torch.zeros(2), method="beam") == [[5]] * 2
    assert generate_tokens(ConstantModel({4: 1}), torch.zeros(1), method="beam", max_tokens=3) == [[4, 4, 4]]


def test_removing_finished_rows_less_often_gives_the_same_texts(monkeypatch):
    class CountdownModel:
        def start(self, conditions):
            return (conditions,)

        def step(self, tokens, state):
            expected = torch.where(state[0] == 0, EOS, 4 + state[0] % 3)
            return torch.nn.functional.one_hot(expected, 8).float(), (state[0] - 1,)

    monkeypatch.setitem(search._COMPACTION_INTERVALS, "cpu", 6)
    texts = generate_tokens(CountdownModel(), torch.arange(1, 40))
    assert texts == [[4 + count % 3 for count in range(length, 0, -1)][:30] for length in range(1, 40)]


@pytest.mark.parametrize("min_count", [1, 2])
def test_a_lexicon_allows_all_of_its_words_and_no_others(min_count):
    common = ["film", "filmi", "filmler", "güzel", "😂", "."]
    rare = ["filmlerden", "gül"]
    vocabulary = Subwords.build(["film güzel"] * 9, 300)
    [tokens] = vocabulary.encode([" ".join(2 * common + rare)])
    is_word_start = mark_word_starts(vocabulary.pieces)
    lexicon = Lexicon(build_trie_keys(torch.tensor(tokens), is_word_start, min_count), is_word_start)
    model = ConstantModel(dict.fromkeys(range(len(vocabulary)), 1), len(vocabulary))
    texts = decode_tokens(model, torch.zeros(100).long(), Decoding("sample", 1, 1, 0, 0, 200), processors=[lexicon])
    assert {word for text in texts for word in vocabulary.decode(text).split()} == {*common, *rare * (min_count == 1)}


def test_a_keyword_is_inserted_inside_a_sentence_though_the_model_would_end_the_text():
    vocabulary = Vocabulary(["<pad>", "<unk>", "<bos>", "<eos>", "çok", "iyi", "final", "."])
    constraints = WordConstraints(vocabulary, Control(keywords=("final",)), torch.device("cpu"))
    model = ConstantModel({EOS: 20, 7: 10, 4: 1, 5: 1, 6: 0.001})
    for text in decode_tokens(
        model, torch.zeros(50).long(), Decoding("sample", 1, 0.7, 0, 0, 99), processors=[constraints]
    ):
        *sentences, unfinished = vocabulary.decode(text).split(".")
        assert "final" not in unfinished
        assert len(next(sentence for sentence in sentences if "final" in sentence).split()) >= 4


def test_low_temperature_doesnt_favor_a_period_over_the_sum_of_many_words():
    model = ConstantModel({4: 4, 5: 3, 6: 3, 7: 3})
    settings = Decoding("sample", 1, 0.02, 0, 0, 1)
    stopping = Stopping.build(["", "", "", "", " .", " a", " b", " c"], 0.02, torch.device("cpu"))

    def sample_first_tokens(settings):
        return {text[0] for text in decode_tokens(model, torch.zeros(99), settings)}

    assert sample_first_tokens(settings) == {4}
    assert sample_first_tokens(replace(settings, stopping=stopping)) == {5, 6, 7}


def test_a_scorer_prunes_each_inputs_candidates_separately():
    def count_own_token(inputs, tokens):
        return (tokens == 4 + inputs[:, None]).sum(dim=1)

    settings = Decoding("mbr", 8, 1, 0, 0, 120)
    model = ConstantModel({4: 1, 5: 1})
    texts = decode_tokens(model, torch.zeros(16), settings, scorer=count_own_token)
    assert min(text.count(4) for text in texts[:8]) > 62 > 58 > max(text.count(4) for text in texts[8:])


@pytest.mark.parametrize("method", ["greedy", "beam"])
def test_batched_and_single_texts_agree(run, method):
    generator = Generator.load(run)
    ids = torch.cartesian_prod(*map(torch.arange, (2, 3, 3)))
    decoding = replace(generator.decoding, method=method)
    assert generator.write_texts(ids, decoding) == [generator.write_texts(row[None], decoding)[0] for row in ids]


@pytest.mark.parametrize("residual", [False, True])
def test_the_fused_loss_of_a_padded_batch_is_the_stepwise_loss(load_tiny_config, residual, monkeypatch):
    monkeypatch.setattr("training.generation.models.layers._CPU_CHUNK_LOGITS", 1)  # 64 rows at a time
    model = Att2Seq(load_tiny_config("layers=2", f"residual={residual}", name="thesis-8"), 9, (3, 3, 3)).eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    texts = [[4, 5, 6, 7, UNK] * 15, [8]]
    conditions = torch.tensor([[1, 2, 0], [2, 1, 1]])
    stepwise_loss = 0
    for text, condition in zip(texts, conditions, strict=True):
        state = model.start(condition[None])
        for token, target in zip([BOS, *text], [*text, EOS], strict=True):
            logits, state = model.step(torch.tensor([token]), state)
            stepwise_loss -= logits.log_softmax(1)[0, target].item()
    fused_loss = model(**TextExamples(texts, conditions, 100).gather_batch(torch.arange(2), 76))
    assert fused_loss.item() == pytest.approx(stepwise_loss, rel=1e-4)
