"""python peer.py NAME GROUND_TRUTH RESULTS [bbox|segm]: score with another evaluator.

With an IoU type, it computes COCO's twelve metrics. Without one, it scores boxes at IoU 0.5 in a
single area range.
"""

import sys

import numpy as np

name, gt_file, results_file, *iou_type = sys.argv[1:]
if name == "hotcoco":
    from hotcoco import COCO, COCOeval
elif name == "ultrafast-pycocotools":
    from ultrafast_pycocotools import COCO, COCOeval
elif name == "faster-coco-eval":
    from faster_coco_eval import COCO
    from faster_coco_eval import COCOeval_faster as COCOeval
else:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

gt = COCO(gt_file)
evaluation = COCOeval(gt, gt.loadRes(results_file), *iou_type or ["bbox"])
if not iou_type:
    params = evaluation.params
    params.iouThrs = [0.5] if name == "hotcoco" else np.array([0.5])
    params.areaRng, params.areaRngLbl, params.maxDets = [[0, 1e10]], ["all"], [100]
    evaluation.params = params
evaluation.evaluate()
evaluation.accumulate()
if iou_type:
    evaluation.summarize()
    print(evaluation.stats[0])
else:
    precision = np.array(evaluation.eval["precision"])
    print(precision[precision > -1].mean())
