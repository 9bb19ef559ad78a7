"""Another detector's results for a split, and the signs that they are being misread."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from yolov1.core.classes import class_key
from yolov1.core.errors import YoloError
from yolov1.core.terminal import count_of, say
from yolov1.datasets.dataset import Dataset
from yolov1.evaluation.results_file import picture_indices, predicted_classes, read_results
from yolov1.evaluation.tables import Found, Pairs, Truth, overlapping
from yolov1.evaluation.voc import MATCH_IOU

_ENOUGH_TO_JUDGE = 20  # boxes or pictures
_ENOUGH_OF_A_CLASS = 5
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
    swapped = _swapped_classes(found, names, truth, dataset.class_names)
    if len(swapped) > 1 and not results.column("category_name"):
        raise YoloError(
            f"{path}: its category ids follow another order: the boxes of '{swapped[0][0]}' lie on "
            f"'{swapped[0][1]}'; give each result a 'category_name'"
        )
    for doubt in _doubts(found, truth, split):
        say(f"warning: {path}: {doubt}")
    return found, tuple(names)


def _doubts(found: Found, truth: Truth, split: str) -> Iterator[str]:
    pictures = np.unique(truth.image)
    covered = np.isin(pictures, found.image).sum()
    if len(pictures) >= _ENOUGH_TO_JUDGE and covered < _MOST * len(pictures):
        yield f"has results for {covered:,} of the {len(pictures):,} pictures with objects"
    judged = min(len(found), len(truth))
    if judged < _ENOUGH_TO_JUDGE:
        return
    if len(_surest_on_objects(found, truth).left) < _HARDLY_ANY * judged:
        yield f"hardly a box is on an object: is it for '{split}', with pixels as [x, y, w, h]?"
    if (lowest := found.scores.min()) > _CUT_SCORE:
        yield f"has no score below {lowest:.2f}: a threshold lowers AP, and hides the best one"


def _swapped_classes(
    found: Found, names: Sequence[str], truth: Truth, true_names: Sequence[str]
) -> list[tuple[str, str]]:
    """Each name whose boxes lie on another class's objects, which few other boxes do.

    A weak detector confuses classes too, but not one for one.
    """
    pairs = _surest_on_objects(found, truth)
    given, true = found.class_ids[pairs.left], truth.class_ids[pairs.right]
    given_counts, true_counts = np.bincount(given), np.bincount(true)
    return [
        (names[a], true_names[b])
        for (a, b), count in Counter(zip(given, true, strict=True)).most_common()
        if count >= max(_ENOUGH_OF_A_CLASS, _MOST * given_counts[a], _MOST * true_counts[b])
        and class_key(names[a]) != class_key(true_names[b])
    ]


def _surest_on_objects(found: Found, truth: Truth) -> Pairs:
    surest = np.argsort(-found.scores, kind="stable")[: len(truth)]
    pairs = overlapping(found[surest], truth, MATCH_IOU, same_class=False).best_for_each_left()
    return pairs._replace(left=surest[pairs.left])
