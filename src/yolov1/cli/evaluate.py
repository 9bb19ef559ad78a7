import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import UsageError, command, option

import yolov1
from yolov1.cli import options
from yolov1.core.terminal import count_of, printable, say, table

if TYPE_CHECKING:
    from yolov1.evaluation.scores import Scores


@command("eval")
@options.data
@option("--split", metavar="NAME", help="A split, or all. [default: val]")
@options.model
@option(
    "--predictions",
    type=Path,
    multiple=True,
    metavar="FILE",
    help="Score these COCO results. Repeat it to compare detectors.",
)
@option("--report", type=Path, metavar="DIR", help="Write an HTML report with the mistakes.")
@option(
    "--similar",
    multiple=True,
    metavar="A,B",
    help="A group of similar classes, for the error analysis. May be repeated.",
)
@option(
    "--save-predictions", type=Path, metavar="FILE", help="Write the detections as COCO results."
)
@option("--voc-results", type=Path, metavar="DIR", help="Write the VOC server's result files.")
@options.tile
@options.device
@options.as_json
def evaluate(
    data: Path,
    split: str | None,
    predictions: tuple[Path, ...],
    report: Path | None,
    similar: tuple[str, ...],
    as_json: bool,
    **settings: Any,
) -> None:
    """Score a model or any detector's results.

    Figures follow VOC's and COCO's rules, and each is named for its protocol.

    Example: yolov1 eval cells/ --model runs/cells --split test --report report
    """
    options.at_most_one(model=settings["model"], predictions=predictions)
    options.at_most_one(tile=settings["tile"], predictions=predictions)
    groups = [options.comma_separated(group) for group in similar] if similar else None
    if len(predictions) > 1:
        if settings["save_predictions"] or settings["voc_results"]:
            raise UsageError("results can be saved for only one --predictions file")
        results = yolov1.compare(data, predictions, split=split, report=report, similar=groups)
    else:
        file = predictions[0] if predictions else None
        scores = yolov1.evaluate(
            data, split=split, predictions=file, report=report, similar=groups, **settings
        )
        results = [scores]
    if as_json:
        first, *others = map(asdict, results)
        print(json.dumps(first | {"compared_with": others} if others else first))
    else:
        print("\n\n".join("\n".join(_describe(scores)) for scores in results))
    if report:
        say(f"Wrote {report / 'index.html'}")


def _describe(scores: Scores) -> list[str]:
    def percent(*values: float | None) -> list[str]:
        return ["-" if value is None else f"{100 * value:.1f}" for value in values]

    classes = scores.per_class.items()
    rows: list[list[object]] = [
        ["class", "objects", "VOC07 11-point", "VOC all-point", "COCO AP", "best F1"],
        *(
            [name, c.objects, *percent(c.voc07_ap, c.voc_ap, c.coco_ap, c.best_f1)]
            for name, c in classes
        ),
        [
            "all",
            sum(c.objects for _, c in classes),
            *percent(scores.voc07_map, scores.voc_map, scores.coco_ap, scores.best_f1),
        ],
    ]
    coco = percent(
        scores.coco_ap50,
        scores.coco_ap75,
        scores.coco_ap_small,
        scores.coco_ap_medium,
        scores.coco_ap_large,
    )
    lines = [
        printable(f"{scores.name} on {count_of(scores.images, 'picture')}"),
        "",
        *table(rows),
        "",
        "COCO: AP50 {}, AP75 {}; small {}, medium {}, large {}".format(*coco),
        "Top detections: "
        + ", ".join(f"{kind} {share:.1%}" for kind, share in scores.errors.items()),
        f"Best threshold: --conf {scores.best_conf:.3f}, "
        f"with precision {scores.precision:.1%} and recall {scores.recall:.1%}",
    ]
    if scores.classes_left_out:
        lines.append(
            printable(f"Left out, as the data set lacks them: {', '.join(scores.classes_left_out)}")
        )
    return lines
