"""CARAFE (Wang et al. 2019): 2x upsampling with a predicted 5x5 kernel for each output pixel."""

from torch import Tensor, nn
from torch.nn import functional as F

from hullsight.models.layers.conv import Conv

WINDOW = 5


class CARAFE(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.kernels = nn.Sequential(
            Conv(channels, 64), Conv(64, 4 * WINDOW**2, 3, activation=nn.Identity)
        )

    def forward(self, x: Tensor) -> Tensor:
        batch, channels, height, width = x.shape
        # The four output pixels of an input pixel share its window, so they are shuffled last.
        kernels = self.kernels(x).permute(0, 2, 3, 1).reshape(-1, WINDOW**2, 4).softmax(1)
        windows = F.unfold(x, WINDOW, padding=WINDOW // 2).transpose(1, 2)
        values = windows.reshape(-1, channels, WINDOW**2) @ kernels
        return F.pixel_shuffle(values.reshape(batch, height, width, -1).permute(0, 3, 1, 2), 2)
