"""Simulated corpora along every axis on which a program can break, far past what can be enumerated."""
