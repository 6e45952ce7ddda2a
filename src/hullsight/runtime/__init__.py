"""Detection over a back end, with no PyTorch."""
