"""Pretrained Hugging Face models. A run stores its own copy, so it loads without a network."""

from pathlib import Path
from typing import Any

from training.errors import TrainingError
from training.runs import Run

_PRETRAINED_DIRECTORY = "pretrained"


def _import_transformers() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def fetch_pretrained(name: str, class_name: str, run: Run) -> tuple[Any, Any]:
    """Returns the model and tokenizer with the Hub name or directory `name`, and saves their configuration in `run`.

    `class_name` names an auto class of transformers. Only safetensors are read, and no remote code is run.
    """
    transformers = _import_transformers()
    local_directory = Path(name).expanduser()
    name_or_path = str(local_directory) if local_directory.is_dir() else name
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name_or_path, trust_remote_code=False)
        model = getattr(transformers, class_name).from_pretrained(
            name_or_path, use_safetensors=True, trust_remote_code=False, dtype="float32"
        )
    except (OSError, ValueError) as error:
        raise TrainingError(f"Can't load the pretrained model {name!r}: {error!s:.300}") from error
    tokenizer.save_pretrained(run.path / _PRETRAINED_DIRECTORY)
    model.config.save_pretrained(run.path / _PRETRAINED_DIRECTORY)
    return model, tokenizer


def load_from_run(class_name: str, run: Run) -> tuple[Any, Any]:
    """Returns the model and tokenizer that `fetch_pretrained` saved in `run`. The caller loads the weights."""
    transformers = _import_transformers()
    with run.report_parse_errors(_PRETRAINED_DIRECTORY) as directory:
        config = transformers.AutoConfig.from_pretrained(directory, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
        model = getattr(transformers, class_name).from_config(config, trust_remote_code=False, dtype="float32")
    return model, tokenizer
