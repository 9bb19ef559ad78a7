"""Labelled pictures in VOC, YOLO or COCO form, read in place."""
