"""What yolov1 writes into its own output, so that a data set's readers can tell it apart."""

MODEL_LABELLED = "model-labelled by yolov1"
"""In VOC XML."""
DRAWN_ON = "boxes drawn by yolov1"
"""A JPEG's or PNG's comment."""
