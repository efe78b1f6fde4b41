"""Attention between complex sequences."""

import math

import torch
from torch import Tensor
from torch.nn import functional
from torch.types import Device

from argand.errors import InputError
from argand.nn import init
from argand.nn.linear import Linear, linear
from argand.nn.parameters import ComplexModule
from argand.nn.parts import from_interleaved, to_interleaved


class MultiheadAttention(ComplexModule):
    """softmax(Re(QKᴴ)/√d)·V in each head, with the arguments of `torch.nn.MultiheadAttention`.

    Re(q·k̄) is the real dot product of the parts, so torch's fused attention computes it. Masks
    and weights are real. A query whose keys are all masked attends to nothing, and gives no NaN.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Device = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        if min(embed_dim, num_heads) < 1 or embed_dim % num_heads:
            raise InputError(
                f"embed_dim ({embed_dim}) must be a positive multiple of num_heads ({num_heads})"
            )
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first
        packed = self.kdim == self.vdim == embed_dim
        shapes = {
            "in_proj_weight": (3 * embed_dim, embed_dim) if packed else None,
            "q_proj_weight": None if packed else (embed_dim, embed_dim),
            "k_proj_weight": None if packed else (embed_dim, self.kdim),
            "v_proj_weight": None if packed else (embed_dim, self.vdim),
            "in_proj_bias": (3 * embed_dim,) if bias else None,
            "bias_k": (1, 1, embed_dim) if add_bias_kv else None,
            "bias_v": (1, 1, embed_dim) if add_bias_kv else None,
        }
        for name, shape in shapes.items():
            self.register_complex(name, shape, device, dtype)
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for name in self._complex_names:
            if (tensor := getattr(self, name)) is not None:
                (init.xavier_uniform_ if tensor.dim() > 1 else torch.nn.init.zeros_)(tensor)
        self.out_proj.reset_parameters()
        if self.out_proj.bias is not None:
            torch.nn.init.zeros_(self.out_proj.bias)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """True in a mask forbids, and a float mask is added. `is_causal` needs no `attn_mask`."""
        self._check(query, key, value)
        batched = query.dim() == 3
        q, k, v = (self._batch_first(x) for x in self._project(query, key, value))
        if is_causal and attn_mask is None:
            attn_mask = q.new_ones(q.shape[1], k.shape[1], dtype=torch.bool).triu(1)
        mask = self._mask(attn_mask, key_padding_mask, q, k.shape[1])
        k, v = self._extended(k, self.bias_k_parts), self._extended(v, self.bias_v_parts)
        if mask is not None:
            mask = functional.pad(mask, (0, k.shape[1] - mask.shape[-1]))
        q, k, v = (x.unflatten(-1, (self.num_heads, -1)).transpose(1, 2) for x in (q, k, v))
        p, scale = self.dropout if self.training else 0.0, 1 / math.sqrt(self.head_dim)
        weights = None
        if need_weights:
            weights = functional.dropout(_softmax(q * scale @ k.mT, mask), p)
            heads = weights @ v
            weights = weights.mean(1) if average_attn_weights else weights
            weights = weights if batched else weights[0]
        else:
            heads = functional.scaled_dot_product_attention(q, k, v, mask, p, scale=scale)
        order = (0, 2, 1, 3) if self.batch_first else (2, 0, 1, 3)
        merged = heads.permute(order).flatten(2) if batched else heads[0].transpose(0, 1).flatten(1)
        return self.out_proj(from_interleaved(merged)), weights

    def _check(self, query: Tensor, key: Tensor, value: Tensor) -> None:
        batch = 0 if self.batch_first else 1
        if (
            query.dim() not in (2, 3)
            or key.dim() != query.dim()
            or key.shape[:-1] != value.shape[:-1]
            or (query.dim() == 3 and query.shape[batch] != key.shape[batch])
            or [x.shape[-1] for x in (query, key, value)] != [self.embed_dim, self.kdim, self.vdim]
        ):
            axes = "N, {}" if self.batch_first else "{}, N"
            given = [tuple(x.shape) for x in (query, key, value)]
            raise InputError(
                f"Expected query ({axes.format('L')}, {self.embed_dim}), "
                f"key ({axes.format('S')}, {self.kdim}) and value ({axes.format('S')}, "
                f"{self.vdim}), with or without N; got {given}"
            )

    def _project(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
        """Queries, keys and values, as interleaved parts."""
        packed, bias = self.in_proj_weight_parts, self.in_proj_bias_parts
        if packed is not None and query is key and key is value:
            return to_interleaved(linear(query, packed, bias)).chunk(3, dim=-1)
        apart = self.q_proj_weight_parts, self.k_proj_weight_parts, self.v_proj_weight_parts
        weights = apart if packed is None else packed.chunk(3)
        biases = (None,) * 3 if bias is None else bias.chunk(3)
        return tuple(map(to_interleaved, map(linear, (query, key, value), weights, biases)))

    def _batch_first(self, x: Tensor) -> Tensor:
        return x[None] if x.dim() == 2 else x if self.batch_first else x.transpose(0, 1)

    def _extended(self, x: Tensor, bias_parts: Tensor | None) -> Tensor:
        if bias_parts is not None:
            x = torch.cat((x, bias_parts.flatten(-2).expand(x.shape[0], 1, -1)), dim=1)
        return functional.pad(x, (0, 0, 0, 1)) if self.add_zero_attn else x

    def _mask(
        self, pairs: Tensor | None, padding: Tensor | None, q: Tensor, keys: int
    ) -> Tensor | None:
        """Both masks as one that is added to the scores `(N, heads, L, S)`."""
        samples, queries = q.shape[:2]
        total = None
        if pairs is not None:
            shapes = [(queries, keys), (samples * self.num_heads, queries, keys)]
            total = _additive(pairs, "attn_mask", shapes, q.dtype)
            total = total if total.dim() == 2 else total.unflatten(0, (samples, self.num_heads))
        if padding is not None:
            padding = padding[None] if padding.dim() == 1 else padding
            padding = _additive(padding, "key_padding_mask", [(samples, keys)], q.dtype)
            total = padding[:, None, None] if total is None else total + padding[:, None, None]
        return total


def _additive(mask: Tensor, name: str, shapes: list[tuple[int, ...]], dtype: torch.dtype) -> Tensor:
    if tuple(mask.shape) not in shapes or not (
        mask.dtype == torch.bool or mask.is_floating_point()
    ):
        raise InputError(
            f"{name} must be bool or float, of shape {' or '.join(map(str, shapes))}; "
            f"got {mask.dtype} of shape {tuple(mask.shape)}"
        )
    return (torch.where(mask, -math.inf, 0.0) if mask.dtype == torch.bool else mask).to(dtype)


def _softmax(scores: Tensor, mask: Tensor | None) -> Tensor:
    if mask is None:
        return scores.softmax(-1)
    open_rows = mask.amax(-1, keepdim=True) > -math.inf
    return (scores + torch.where(open_rows, mask, 0)).softmax(-1) * open_rows
