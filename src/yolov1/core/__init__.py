"""Boxes, detections, model descriptions and errors: what every other part shares."""
