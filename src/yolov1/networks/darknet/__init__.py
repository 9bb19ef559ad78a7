"""The paper's networks, and the files of its framework, Darknet."""
