"""Programs whose gradients are timed."""
