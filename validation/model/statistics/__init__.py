"""What draws of the posterior must satisfy, and which update is to blame when they do not."""
