"""What runs every experiment: its settings, seeds, blocks, perturbations and findings."""
