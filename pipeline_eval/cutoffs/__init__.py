"""What the rules would say if a model's cutoff were elsewhere."""
