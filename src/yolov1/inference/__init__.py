"""Running a model on pictures, folders and video."""
