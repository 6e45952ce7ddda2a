from pathlib import Path
from hullsight.models.network import Network
def read_yolo11(path: Path) -> tuple[Network, tuple[str, ...]]:
    raise NotImplementedError
