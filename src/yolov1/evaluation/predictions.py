"""Another detector's results for a split, and the signs that they are being misread."""

from collections import Counter
from pathlib import Path

import numpy as np

from yolov1.core.arrays import Ints
from yolov1.core.classes import match_classes
from yolov1.core.errors import YoloError
from yolov1.core.terminal import count_of, say
from yolov1.datasets.dataset import Dataset
from yolov1.evaluation.results_file import picture_indices, predicted_classes, read_results
from yolov1.evaluation.tables import Found, Pairs, Truth, overlapping
from yolov1.evaluation.voc import MATCH_IOU

_ENOUGH_TO_JUDGE = 20  # boxes or pictures
_JUDGED_BOXES = 3000
_MOST, _HARDLY_ANY = 0.75, 0.05
_CUT_SCORE = 0.1


def read_predictions(path: Path, dataset: Dataset, split: str) -> tuple[Found, tuple[str, ...]]:
    """The boxes, and the names that their class ids count."""
    results, samples = read_results(path), dataset.splits[split]
    image = picture_indices(results, samples)
    if len(image) and (image < 0).all():
        raise YoloError(
            f"{path}: its image ids, such as {results.records[0]['image_id']}, are not this split's"
        )
    if strays := int((image < 0).sum()):
        say(f"warning: {path}: left out {count_of(strays, 'result')} for other splits' pictures")
    names, class_ids = predicted_classes(results, dataset)
    found = Found(image, results.xyxy, class_ids, results.scores)[image >= 0]
    truth = Truth.of(samples)
    surest = _surest(found, len(truth))
    pairs = overlapping(surest, truth, MATCH_IOU, same_class=False)
    if not results.column("category_name"):
        own_ids = match_classes(names, dataset.class_names)
        if swap := _swap(pairs, surest, own_ids, truth):
            raise YoloError(
                f"{path}: its category ids follow another order: the boxes of '{names[swap[0]]}' "
                f"lie on '{dataset.class_names[swap[1]]}'; give each result a 'category_name'"
            )
    if len(surest) >= _ENOUGH_TO_JUDGE and len(pairs.left) < _HARDLY_ANY * len(surest):
        question = f"is it for '{split}', with pixels as [x, y, w, h]?"
        say(f"warning: {path}: hardly a box is on an object: {question}")
    _warn_if_partial(path, found, truth)
    return found, tuple(names)


def _surest(found: Found, objects: int) -> Found:
    """Of as many boxes as there are objects, a spread of a few thousand, which tells enough."""
    rows = np.argsort(-found.scores, kind="stable")[:objects]
    return found[rows[:: 1 + len(rows) // _JUDGED_BOXES]]


def _swap(pairs: Pairs, found: Found, own_ids: Ints, truth: Truth) -> tuple[int, int] | None:
    """A class of the boxes and the true one that they lie on, if several classes are paired so.

    A weak detector confuses classes too, but not one for one.
    """
    on_own_class = own_ids[found.class_ids[pairs.left]] == truth.class_ids[pairs.right]
    pairs = pairs._replace(overlap=pairs.overlap + on_own_class).best_for_each_left()
    given, true = found.class_ids[pairs.left], truth.class_ids[pairs.right]
    given_counts, true_counts = np.bincount(given), np.bincount(true)
    swaps = {
        (a, b): count
        for (a, b), count in Counter(zip(given.tolist(), true.tolist(), strict=True)).most_common()
        if own_ids[a] != b and count >= _MOST * max(given_counts[a], true_counts[b])
    }
    enough = max(_ENOUGH_TO_JUDGE, _HARDLY_ANY * len(true))
    return next(iter(swaps)) if len(swaps) > 1 and sum(swaps.values()) >= enough else None


def _warn_if_partial(path: Path, found: Found, truth: Truth) -> None:
    pictures = np.unique(truth.image)
    covered = np.isin(pictures, found.image).sum()
    if len(pictures) >= _ENOUGH_TO_JUDGE and covered < _MOST * len(pictures):
        share = f"{covered:,} of the {len(pictures):,} pictures with objects"
        say(f"warning: {path}: has results for {share}")
    if len(found) >= _ENOUGH_TO_JUDGE and (lowest := found.scores.min()) > _CUT_SCORE:
        say(f"warning: {path}: has no score below {lowest:.2f}: a threshold lowers AP")
