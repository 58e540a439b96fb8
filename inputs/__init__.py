"""What the reference and the fast code are both given: plain descriptions with no arithmetic."""
