"""Choosing what runs a model's weights. The choice follows the model's files, never what is installed."""

import importlib.util
from collections.abc import Callable
from pathlib import Path

import numpy as np

from adk_edd.checks.semantic.model_files import ModelFiles
from adk_edd.checks.semantic.tokens import Floats, Ints
from adk_edd.checks.semantic.transformer import Bert, Deberta
from adk_edd.core.errors import InputError

Network = Callable[[Ints, Ints, Ints], Floats]  # from ids, segments and mask to token vectors, or to logits

_ONNX = ("onnx/model.onnx", "model.onnx")
_SAFETENSORS = "model.safetensors"


def encoder(files: ModelFiles) -> Network:
    path = files.require(*_ONNX, *([_SAFETENSORS] if Bert.runs(files.config) else []))
    if path.name != _SAFETENSORS:
        return _onnx(path)
    _require_extra(files.name)
    return Bert(files.config, path)


def classifier(files: ModelFiles) -> Network:
    if Deberta.runs(files.config):
        _require_extra(files.name)  # before half a gigabyte is downloaded
        path = files.require(_SAFETENSORS, *_ONNX)
        return Deberta(files.config, path) if path.name == _SAFETENSORS else _onnx(path)
    return _onnx(files.require(*_ONNX))


def _require_extra(name: str) -> None:
    if importlib.util.find_spec("safetensors") is None:
        raise InputError(f"the model '{name}' needs a runtime that is not installed. Run: pip install 'adk-edd[nli]'")


def _onnx(path: Path) -> Network:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Idle threads that spin would take the cores from the agent.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    wanted = [node.name for node in session.get_inputs()]

    def run(ids: Ints, segments: Ints, mask: Ints) -> Floats:
        given = {"input_ids": ids, "token_type_ids": segments, "attention_mask": mask}
        return np.asarray(session.run(None, {name: given[name] for name in wanted})[0], np.float32)

    return run
