"""Follow objects through a recording, and say what became of them."""
