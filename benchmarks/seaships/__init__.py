"""The papers' models on SeaShips: their comparison, and the weights that ship."""
