"""Privacy Filter as a base: `network` trains it in little memory, and `checkpoint` reads and writes it."""
