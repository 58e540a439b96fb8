"""The line protocol through which any program is checked."""
