"""The networks in PyTorch, and the files that hold them."""
