"""Ablations, comparisons and Grad-CAM++."""
