"""From a kernel's description to the rows of its matrix and their derivatives."""
