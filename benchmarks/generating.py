"""Times the thesis's best config, thesis-8, beside plain PyTorch, in training and in decoding.

    python -m benchmarks.generating [--export EXPORT] [--epochs N] [--batches N]

Both train from the same initial weights, and their validation losses are compared afterwards. Speeds include the
first epoch, and so the capture of CUDA graphs. Decoding uses the weights that derlem trained. With --export, it
needs only what training does, so it runs on a GPU host.
"""

import argparse
import copy
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from tabulate import tabulate

from benchmarks.peers import lstm_training
from training.engine.batching import build_batches
from training.engine.devices import Device
from training.engine.trainer import Trainer, compute_mean_loss
from training.exports import Splits, open_export
from training.generation.config import load_config
from training.generation.generator import Generator
from training.runs import claim_run

_PER_TOKEN_BATCHES = 20
_DECODING_BATCH_SIZES = (512, 8192)
_DECODING_REPEATS = 3
Row = dict[str, object]


def build_export(directory: Path) -> Path:
    from benchmarks.corpus import generate_reviews, load_texts, write_jsonl
    from benchmarks.timing import create_home, measure_command

    home, pool, file = create_home(directory), load_texts(), directory / "reviews.jsonl"
    write_jsonl(file, generate_reviews(len(pool), pool))
    measure_command(home, "-m", "derlem", "import", file, "--source", "s", "--lang", "tr", "--rating-max", 5)
    return Path(measure_command(home, "-m", "derlem", "export", "v2.2").output.strip())


def time_call(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def compare_training(generator: Generator, splits: Splits, epoch_count: int, max_batches: int | None) -> list[Row]:
    config, device = generator.config, generator.device
    train, validation = (
        generator.family.build_examples([review.text for review in reviews], generator.attributes.encode(reviews))
        for reviews in (splits.train, splits.validation)
    )
    plain_model = copy.deepcopy(generator.model)
    plain_model.lstm.flatten_parameters()
    optimizer = torch.optim.RMSprop(plain_model.parameters(), config.learning_rate, alpha=config.smoothing)
    trainer = Trainer(generator.model, train, config, device, generator.run)
    own_seconds = plain_seconds = own_tokens = plain_tokens = 0.0
    # The two alternate by epoch, so that a machine whose speed drifts treats them alike.
    for epoch in range(1, epoch_count + 1):
        own_batches = trainer.build_epoch_batches()
        while trainer.progress.batch < (max_batches or len(own_batches)):
            own_seconds += time_call(trainer.run_chunk, own_batches)
        own_tokens += trainer.progress.epoch_tokens
        rng = np.random.default_rng([config.seed, epoch])
        batches = build_batches(train.lengths, config.batch_size, config.batch_tokens, rng)
        loss_weight = len(batches) / int(train.lengths.sum())
        batches = batches[: trainer.progress.batch] if max_batches else batches
        trainer.progress.start_next_epoch(0)
        tensors = [train.gather_batch(*batch) for batch in train.upload_batches(batches)]
        optimizer.param_groups[0]["lr"] = config.learning_rate * config.decay ** max(0, epoch - config.decay_after)
        arguments = plain_model, optimizer, lstm_training.compute_logits_fused, tensors, loss_weight
        plain_seconds += time_call(lstm_training.train_batches, *arguments)
        plain_tokens += train.count_tokens(batches)
    own_loss, plain_loss = (
        compute_mean_loss(model, validation, config, Device("fp32")) for model in (generator.model, plain_model)
    )
    arguments = (
        plain_model,
        optimizer,
        lstm_training.compute_logits_per_token,
        tensors[:_PER_TOKEN_BATCHES],
        loss_weight,
    )
    loop_speed = train.count_tokens(batches[:_PER_TOKEN_BATCHES]) / time_call(lstm_training.train_batches, *arguments)
    own_speed = own_tokens / own_seconds
    results = (
        (f"derlem, {device}", own_speed, own_loss),
        ("one fused LSTM call, fp32", plain_tokens / plain_seconds, plain_loss),
        ("a loop per token, fp32", loop_speed, None),
    )
    return [
        {"run": label, "tokens/s": round(speed), "derlem's lead": own_speed / speed, "validation loss": loss}
        for label, speed, loss in results
    ]


def compare_decoding(generator: Generator, splits: Splits) -> list[Row]:
    ids = generator.attributes.encode(splits.test)
    conditions = generator.family.build_conditions(ids).to(generator.device.torch_device)
    step_count, is_cuda = generator.config.max_tokens, generator.device.is_cuda

    def decode_plainly(batch_size: int) -> None:
        for batch in conditions.split(batch_size):
            lstm_training.decode_greedily(generator.model, batch, step_count)

    calls = {"derlem": (generator.write_texts, ids)} | {
        f"greedy, {step_count} steps, batches of {size:,}": (decode_plainly, size)
        for size in (_DECODING_BATCH_SIZES if is_cuda else _DECODING_BATCH_SIZES[:1])
    }
    repeats = range(_DECODING_REPEATS if is_cuda else 1)
    seconds = {label: min(time_call(*call) for _ in repeats) for label, call in calls.items()}
    return [
        {"run": label, "reviews/s": round(len(ids) / duration), "derlem's lead": duration / seconds["derlem"]}
        for label, duration in seconds.items()
    ]


def main() -> None:
    is_cuda = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--export", type=Path, help="an export's directory; by default one is built")
    parser.add_argument("--epochs", type=int, default=8 if is_cuda else 1)
    parser.add_argument("--batches", type=int, default=None if is_cuda else 50, help="per epoch; on a GPU, all")
    options = parser.parse_args()
    with TemporaryDirectory(prefix="derlem-") as directory:
        export = open_export(options.export or build_export(Path(directory)))
        splits = export.read_splits()
        with claim_run(
            Path(directory, "run"), "generator", export, load_config("thesis-8", ["cuda_graphs=true"])
        ) as run:
            torch.manual_seed(0)
            generator = Generator.create(run, splits.train, splits.test)
            tables = {
                f"Training thesis-8 for {options.epochs} epochs": compare_training(
                    generator, splits, options.epochs, options.batches
                ),
                "Decoding its test split": compare_decoding(generator, splits),
            }
    for title, rows in tables.items():
        table = tabulate(rows, headers="keys", tablefmt="github", intfmt=",", floatfmt=".3f")
        print(f"\n{title} ({torch.cuda.get_device_name() if is_cuda else 'CPU'})\n\n{table}")


if __name__ == "__main__":
    main()
