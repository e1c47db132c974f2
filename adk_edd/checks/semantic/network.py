"""Running small transformer models: ONNX files through onnxruntime, and BERT and DeBERTa-v3 weights in NumPy.

The checks that compare the meaning of two texts use these. `ModelFiles` gives a model's config and files, from a folder
or the Hugging Face Hub.
"""

import importlib.util
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
from numpy.typing import NDArray

from adk_edd.checks.semantic.model_files import ModelFiles
from adk_edd.support.errors import InputError

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Encoded = tuple[list[int], list[int]]  # These are the token ids, and the segment of each.

_BATCH_TOKENS = 2048

Array = NDArray[Any]

Network = Callable[[Ints, Ints, Ints], Floats]  # A network maps ids, segments and a mask to token vectors or to logits.

_ONNX = ("onnx/model.onnx", "model.onnx")
_SAFETENSORS = "model.safetensors"


class Tokenizer:
    """A model's tokenizer, with truncation turned off."""

    def __init__(self, path: Path) -> None:
        # Published files often ask for truncation, which would cut an answer silently.
        spec = json.loads(path.read_bytes()) | {"truncation": None, "padding": None}
        tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(spec))
        self._compiled = hasattr(tokenizer, "compile")
        self._tokenizer = tokenizer.compile() if self._compiled else tokenizer

    def encode(self, *texts: str) -> Encoded:
        """Tokenize one text, or a pair of texts."""
        texts = tuple(text.encode(errors="replace").decode() for text in texts)  # A lone surrogate would raise.
        as_one = self._compiled and len(texts) == 2
        encoding = self._tokenizer.encode(texts) if as_one else self._tokenizer.encode(*texts)
        return list(encoding.ids), list(encoding.type_ids)

    def count(self, *texts: str) -> int:
        """Return the number of tokens in one text or a pair."""
        return len(self.encode(*texts)[0])

    def fitting(self, text: str, limit: int) -> list[str]:
        """Split a text into pieces of at most `limit` tokens each."""
        if len(text) < 2 or self.count(text) <= limit:
            return [text]
        middle = len(text) // 2
        spaces = text.rfind(". ", middle // 2, middle + middle // 2) + 1, text.rfind(" ", middle // 2, middle)
        cut = next((space for space in spaces if space > 0), middle)
        return self.fitting(text[:cut], limit) + self.fitting(text[cut:], limit)


def batches(encoded: Sequence[Encoded]) -> Iterator[tuple[list[int], Ints, Ints, Ints]]:
    """Yield batches of texts of similar length: their indexes in `encoded`, then padded ids, segments and mask."""
    order = sorted(range(len(encoded)), key=lambda index: -len(encoded[index][0]))
    while order:
        width = len(encoded[order[0]][0])
        size = max(1, _BATCH_TOKENS // width)
        chosen, order = order[:size], order[size:]
        ids, segments, mask = np.zeros((3, len(chosen), width), np.int64)
        for row, index in enumerate(chosen):
            length = len(encoded[index][0])
            ids[row, :length], segments[row, :length] = encoded[index]
            mask[row, :length] = 1
        yield chosen, ids, segments, mask


def softmax(scores: Array) -> Array:
    """Turn scores into probabilities along the last axis."""
    powers: Array = np.exp(scores - scores.max(-1, keepdims=True))
    powers /= powers.sum(-1, keepdims=True)
    return powers


def _gelu(x: Array) -> Array:
    """NumPy has no erf; this polynomial is within 2e-7 of it."""
    size = np.abs(x)
    t = 1 / (1 + 0.3275911 * 0.5**0.5 * size)
    series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    result: Array = np.maximum(x, 0) - 0.5 * size * series * np.exp(-0.5 * x * x)
    return result


class _Encoder:
    """The transformer layers that BERT and DeBERTa share."""

    def __init__(self, config: dict[str, Any], path: Path) -> None:
        from safetensors.numpy import load_file

        self.config = config
        self.layers = [f"encoder.layer.{index}" for index in range(config["num_hidden_layers"])]
        self.weights: dict[str, Array] = {
            name.removeprefix("bert.").removeprefix("deberta."): weight.astype(np.float32, copy=False)
            for name, weight in load_file(path).items()
        }

    def linear(self, name: str, x: Array) -> Array:
        flat: Array = x.reshape(-1, x.shape[-1]) @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]
        return flat.reshape(*x.shape[:-1], -1)

    def norm(self, name: str, x: Array) -> Array:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + self.config["layer_norm_eps"])
        result: Array = x * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]
        return result

    def heads(self, layer: str, projection: str, x: Array) -> Array:
        projected = self.linear(f"{layer}.attention.self.{projection}", x)
        return projected.reshape(*x.shape[:-1], self.config["num_attention_heads"], -1).swapaxes(-2, -3)

    def attend(self, layer: str, x: Array, scores: Array, values: Array, mask: Ints) -> Array:
        """Compute the rest of a layer, once its attention scores are known."""
        mixed = (softmax(np.where(mask[:, None, None, :], scores, -np.inf)) @ values).swapaxes(1, 2).reshape(x.shape)
        x = self.norm(f"{layer}.attention.output", x + self.linear(f"{layer}.attention.output.dense", mixed))
        inner = _gelu(self.linear(f"{layer}.intermediate.dense", x))
        return self.norm(f"{layer}.output", x + self.linear(f"{layer}.output.dense", inner))


class Bert(_Encoder):
    """A BERT encoder in NumPy. Calling it returns a vector for each token."""

    @staticmethod
    def runs(config: dict[str, Any]) -> bool:
        """Return whether this class can run a model with this config."""
        shape = config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type", "absolute")
        return shape == ("bert", "gelu", "absolute")

    def __call__(self, ids: Ints, segments: Ints, mask: Ints) -> Floats:
        rows = {"word": ids, "token_type": segments, "position": np.arange(ids.shape[1])}
        parts: Any = (self.weights[f"embeddings.{kind}_embeddings.weight"][at] for kind, at in rows.items())
        x = self.norm("embeddings", np.asarray(sum(parts)))
        for layer in self.layers:
            query, key, value = (self.heads(layer, name, x) for name in ("query", "key", "value"))
            x = self.attend(layer, x, query @ key.swapaxes(-1, -2) / key.shape[-1] ** 0.5, value, mask)
        return x


class Deberta(_Encoder):
    """A DeBERTa-v3 sequence classifier in NumPy. Calling it returns logits."""

    @staticmethod
    def runs(config: dict[str, Any]) -> bool:
        """Return whether this class can run a model with this config."""
        v3 = {
            "model_type": "deberta-v2",
            "hidden_act": "gelu",
            "norm_rel_ebd": "layer_norm",
            "share_att_key": True,
            "position_biased_input": False,
            "type_vocab_size": 0,
        }
        return all(config.get(key) == value for key, value in v3.items()) and not config.get("conv_kernel_size")

    def __init__(self, config: dict[str, Any], path: Path) -> None:
        super().__init__(config, path)
        distances = self.norm("encoder", self.weights["encoder.rel_embeddings.weight"])
        self._by_distance = {
            layer: [self.heads(layer, name, distances).swapaxes(-1, -2) for name in ("query_proj", "key_proj")]
            for layer in self.layers
        }

    def __call__(self, ids: Ints, segments: Ints, mask: Ints) -> Floats:
        x = self.norm("embeddings", self.weights["embeddings.word_embeddings.weight"][ids])
        buckets = self._buckets(ids.shape[1])
        used = slice(buckets.min(), buckets.max() + 1)
        at = (buckets - used.start)[None, None]
        for layer in self.layers:
            query, key, value = (self.heads(layer, f"{name}_proj", x) for name in ("query", "key", "value"))
            distance_query, distance_key = self._by_distance[layer]
            scores = query @ key.swapaxes(-1, -2)
            scores += np.take_along_axis(query @ distance_key[..., used], at, -1)
            scores += np.take_along_axis(key @ distance_query[..., used], at.swapaxes(-1, -2), -1).swapaxes(-1, -2)
            x = self.attend(layer, x, scores / (3 * key.shape[-1]) ** 0.5, value, mask)
        return self.linear("classifier", _gelu(self.linear("pooler.dense", x[:, 0])))

    def _buckets(self, length: int) -> Ints:
        """For each pair of tokens, the row of its distance: exact when near, logarithmic when far."""
        span = self.config["position_buckets"]
        near, farthest = span // 2, self.config["max_position_embeddings"] - 1
        distance = np.arange(length)[:, None] - np.arange(length)
        size = np.abs(distance)
        far = np.ceil(np.log(np.maximum(size, near) / near) / np.log(farthest / near) * (near - 1)) + near
        rows: Ints = (np.where(size <= near, distance, far * np.sign(distance)) + span).astype(np.int64)
        return rows.clip(0, 2 * span - 1)


def encoder(files: ModelFiles) -> Network:
    """Load a network that returns a vector for each token."""
    path = files.require(*_ONNX, *([_SAFETENSORS] if Bert.runs(files.config) else []))
    if path.name != _SAFETENSORS:
        return _onnx(path)
    _require_extra(files.name)
    return Bert(files.config, path)


def classifier(files: ModelFiles) -> Network:
    """Load a network that returns the logits of a text pair."""
    if Deberta.runs(files.config):
        _require_extra(files.name)  # This fails before half a gigabyte is downloaded.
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
