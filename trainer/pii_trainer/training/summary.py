"""What a run leaves beside the model, as `opf train` does: its summary, and a note on how to use it."""

import json
import shlex
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from pii_installer.export.files import CONFIG, WEIGHTS
from pii_manifests.documents import MAX_CONFIG_BYTES, read_json
from pii_manifests.files import write_atomically
from pii_trainer.training.loop import Schedule
from pii_trainer.training.options import Options
from pii_trainer.training.output import USAGE
from pii_trainer.training.progress import Epoch, Loss, best_of

_USAGE = """\
The model with the rules:
  pii-install {folder} -o run.json
  pii-redact --manifest run.json "TEXT"

The model alone:
  pii-redact --checkpoint {folder} "TEXT"
  pii-eval DATASET --checkpoint {folder}
"""


def write_summary(
    folder: Path, options: Options, schedule: Schedule, history: Sequence[Epoch], facts: Mapping[str, object]
) -> None:
    """Write both files to `folder`, which holds the model. `facts` are the keys that only the run knows."""
    config, out = read_json(folder / CONFIG, MAX_CONFIG_BYTES), options.output_dir.absolute()
    best, has_file = best_of(history), bool(options.validation_dataset)
    summary = {
        "schema_version": 1,
        "generated_at_unix": time.time(),
        "base_checkpoint": options.base,
        "output_checkpoint_dir": str(out),
        "device": options.device,
        "serialized_param_dtype": config["param_dtype"],
        "artifacts": {
            "config_json": str(out / CONFIG),
            "model_safetensors": str(out / WEIGHTS) if (folder / WEIGHTS).exists() else None,
            "summary_json": str(out / options.summary_name),
        },
        "resolved_category_version": config["category_version"],
        "label_space_source": "label-space-json" if options.label_space_json else "checkpoint",
        "label_space_json_path": options.label_space_json and str(options.label_space_json),
        "num_output_labels": config["num_labels"],
        "span_class_names": config["span_class_names"],
        "train_dataset": " ".join(options.datasets),
        "validation_dataset": " ".join(options.validation_dataset) or None,
        "train_dataset_variant": options.dataset_variant,
        "validation_dataset_variant": options.validation_dataset_variant or options.dataset_variant,
        "validation_split": None if has_file else options.validation_split,
        "epochs": len(history),
        "batch_size": schedule.batch_size,
        "grad_accum_steps": schedule.batches_per_step,
        "learning_rate": schedule.learning_rate,
        "weight_decay": schedule.weight_decay,
        "max_grad_norm": schedule.max_grad_norm,
        "best_epoch": best.number,
        "best_metric_name": "validation_loss" if best.validation else "train_loss",
        "best_metric": best.loss,
        "kept_epoch": best.number if schedule.keeps_best else len(history),
        "epoch_metrics": [
            {"epoch": epoch.number, "elapsed_s": epoch.seconds, "optimizer_steps": epoch.steps}
            | _losses("train", epoch.training)
            | _losses("validation", epoch.validation)
            for epoch in history
        ],
        **facts,
    }
    write_atomically(
        folder / options.summary_name, json.dumps(summary, indent=2, sort_keys=True).encode() + b"\n"
    )
    usage = _USAGE.format(folder=shlex.quote(str(out)))
    write_atomically(folder / USAGE, usage.encode(errors="surrogateescape"))


def _losses(side: str, loss: Loss | None) -> dict[str, float | None]:
    return {
        f"{side}_loss": loss and loss.mean,
        f"{side}_token_accuracy": loss and loss.right / loss.tokens,
        f"{side}_tokens": loss.tokens if loss else 0,
        f"{side}_batches": loss.batches if loss else 0,
    }
