"""Reading, resizing and drawing pictures and video."""
