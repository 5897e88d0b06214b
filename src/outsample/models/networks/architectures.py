"""The networks that read sequences and images. Each is an `nn.Sequential` that ends in a linear layer."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from outsample.features.images import PIXELS_A_BAR
from outsample.models.networks.layers import Dropout

_KERNEL = (5, 3)
_USUAL_FAN_IN = 256


class _LastState(nn.Module):
    def __init__(self, channels: int, units: int, layers: int) -> None:
        super().__init__()
        self.cells = nn.LSTM(channels, units, layers)

    def forward(self, steps: Tensor) -> Tensor:
        _, (hidden, _) = self.cells(steps.transpose(0, 1))
        return hidden[-1]


def lstm(channels: int, outputs: int, *, units: int, layers: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(_LastState(channels, units, layers), Dropout(dropout), nn.Linear(units, outputs))


class _Embedding(nn.Module):
    def __init__(self, length: int, channels: int, width: int) -> None:
        super().__init__()
        self.values, self.places = nn.Linear(channels, width), nn.Embedding(length, width)

    def forward(self, steps: Tensor) -> Tensor:
        return self.values(steps) + self.places.weight


class _Encoder(nn.Module):
    """Attention and a feed-forward layer, each normalised first. The forecast is read at the latest step, so the
    `last` layer computes that step alone."""

    def __init__(self, width: int, heads: int, dropout: float, *, last: bool, recency: bool) -> None:
        super().__init__()
        self.heads, self.last, self.recency = heads, last, recency
        self.norm, self.dropout = nn.LayerNorm(width), Dropout(dropout)
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, steps: Tensor) -> Tensor:
        normed, asked = self.norm(steps), slice(-1 if self.last else 0, None)
        query, key, value = (
            each.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for each in (self.query(normed[:, asked]), self.key(normed), self.value(normed))
        )
        bias = self._fading(steps)[None, :, asked] if self.recency else None
        attended = functional.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2)
        steps = steps[:, asked] + self.dropout(self.mix(attended))
        return steps + self.dropout(self.feed(steps))

    def _fading(self, steps: Tensor) -> Tensor:
        """Press, Smith and Lewis's linear biases. Each head starts as a moving average of its own length."""
        places = torch.arange(steps.shape[1], device=steps.device)
        slopes = 2 ** (-8 * torch.arange(1, self.heads + 1, device=steps.device) / self.heads)
        return -slopes[:, None, None] * (places[:, None] - places).abs()


def transformer(
    length: int, channels: int, outputs: int, *, width: int, heads: int, layers: int, dropout: float, recency: bool
) -> nn.Sequential:
    return nn.Sequential(
        _Embedding(length, channels, width),
        *(_Encoder(width, heads, dropout, last=at == layers - 1, recency=recency) for at in range(layers)),
        nn.Flatten(),
        nn.LayerNorm(width),
        nn.Linear(width, outputs),
    )


class _WideLinear(nn.Linear):
    """Adam moves every weight alike, so tens of thousands of inputs would swing the output wildly. Damping them by
    their number lets one learning rate serve every size of image."""

    def forward(self, input: Tensor) -> Tensor:
        return torch.addmm(self.bias, input, self.weight.T, alpha=min(1, _USUAL_FAN_IN / self.in_features))


class _ByPixel(nn.Module):
    """Flattens in the order in which the channels already lie in memory."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.permute(0, 2, 3, 1).flatten(1)


def chart_cnn(
    height: int, width: int, outputs: int, *, channels: Sequence[int], by_day: bool, dropout: float
) -> nn.Sequential:
    """Jiang, Kelly and Xiu's blocks: a 5x3 convolution, batch normalisation, leaky ReLU and a 2x1 pool."""
    # A chart is sparse, so on a tall one the first block strides and dilates vertically.
    dilation = max(1, height // 32)
    stride = (3 if dilation > 1 else 1, PIXELS_A_BAR if by_day else 1)
    first = nn.Conv2d(1, channels[0], _KERNEL, stride, (2, 0 if by_day else 1), (dilation, 1))
    height, width = (height + 3 - 4 * dilation) // stride[0] + 1, width // stride[1]
    layers: list[nn.Module] = [nn.Unflatten(1, (1, -1))]
    for at, out in enumerate(channels):
        convolution = nn.Conv2d(channels[at - 1], out, _KERNEL, padding=(2, 1)) if at else first
        # Pooling commutes with a rising activation, and halves its work by going first.
        layers += [convolution, nn.BatchNorm2d(out), nn.MaxPool2d((2, 1), ceil_mode=True), nn.LeakyReLU()]
        height = math.ceil(height / 2)
    network = nn.Sequential(*layers, _ByPixel(), Dropout(dropout), _WideLinear(channels[-1] * height * width, outputs))
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
