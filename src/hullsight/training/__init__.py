"""Recipes, augmentation, losses, the loop and its checkpoints."""
