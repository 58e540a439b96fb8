"""Tests the tester: how often the checks catch each known mistake, and how often they fail right code."""
