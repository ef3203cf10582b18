"""What many stored traces say together: findings, patterns, shifts and health."""
