"""The public functions, which join the parts. PyTorch loads only in those that need it."""
