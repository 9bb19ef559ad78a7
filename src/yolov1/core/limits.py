"""Input past these limits is refused before memory is spent on it."""

IMAGE_PIXELS = 250_000_000
LABEL_FILE_BYTES = 16 * 2**20  # one image's labels, a list of images, a data.yaml
JSON_FILE_BYTES = 2**30  # COCO labels or results
CFG_BYTES = 2**18
CFG_LAYERS = 256
NETWORK_VALUES = 1_000_000_000  # parameters of a network, and values in one layer's output
DESCRIPTION_BYTES = 2**20
INPUT_SIDE_PX = 4096
BOXES_PER_CELL = 16
CLASSES = 10_000

TRAINING_IMAGE_BYTES = 4 * 2**30  # not a refusal: further images wait in a temporary file
