"""The work that runs beside training and decoding."""

import os

import numpy as np
import psutil
import torch

from training.arrays import load_arrays
from training.exports import open_export
from training.generation.evaluation.workers import start_workers
from training.generation.generator import Generator
from training.runs import DISCRIMINATOR


def test_beside_a_gpu_other_processes_give_the_same_results_and_end_with_the_block(
    phrase_run, export, get_cache_directory
):
    generator = Generator.load(phrase_run)
    generator.device.torch_device = torch.device("cuda")
    with start_workers(generator, open_export(export).read_splits(), get_cache_directory(export)) as workers:
        assert workers.capitalization.result() == generator.capitalization
        expected = load_arrays(phrase_run, DISCRIMINATOR)["weights"]
        np.testing.assert_allclose(workers.discriminator_weights.result(), expected, atol=1e-4)
        assert workers.judge.result()
        process_id = workers.executor.submit(os.getpid).result()
    assert process_id != os.getpid()
    assert not psutil.pid_exists(process_id)
