"""Run by accuracy.py in aeon's environment: print MiniRocket's label for each test series of a .npz file."""

import json
import sys

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier

if __name__ == "__main__":
    saved = np.load(sys.argv[1])
    classifier = MiniRocketClassifier(random_state=int(sys.argv[2])).fit(saved["train"], saved["labels"])
    print(json.dumps(classifier.predict(saved["test"]).tolist()))
