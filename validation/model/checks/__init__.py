"""The dialogues with the program."""
