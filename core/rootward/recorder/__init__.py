"""What an agent imports. Nothing here may break or stall it, or be slow to import."""
