"""The templates of ``kensan init``: each language's side of the protocol, and each model's part."""

from pathlib import Path

TEMPLATES = Path(__file__).parent
