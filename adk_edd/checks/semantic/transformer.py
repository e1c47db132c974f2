"""The forward passes of BERT and DeBERTa-v3 in NumPy, so that safetensors weights need no torch."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adk_edd.checks.semantic.tokens import Floats, Ints

Array = NDArray[Any]


def softmax(scores: Array) -> Array:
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
    """What the two share."""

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
        """The rest of a layer, once its attention scores are known."""
        mixed = (softmax(np.where(mask[:, None, None, :], scores, -np.inf)) @ values).swapaxes(1, 2).reshape(x.shape)
        x = self.norm(f"{layer}.attention.output", x + self.linear(f"{layer}.attention.output.dense", mixed))
        inner = _gelu(self.linear(f"{layer}.intermediate.dense", x))
        return self.norm(f"{layer}.output", x + self.linear(f"{layer}.output.dense", inner))


class Bert(_Encoder):
    """Gives a vector for each token."""

    @staticmethod
    def runs(config: dict[str, Any]) -> bool:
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
    """Gives the logits of a sequence classifier."""

    @staticmethod
    def runs(config: dict[str, Any]) -> bool:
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
