"""Scoring detections against labels, and explaining the mistakes."""
