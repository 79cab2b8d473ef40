"""What sorting saves the environment, and what a model's mistakes cost."""
