"""BERTopic with its defaults, on the vectors that `discover.py WORK` left.

Run it as `python benchmarks/bertopic_peer.py WORK`, in an environment that has bertopic.
"""

import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
from bertopic import BERTopic
from codebook_sheets import SHEETS, sheet
from common import Results
from sklearn.metrics import adjusted_mutual_info_score

if __name__ == "__main__":
    results = Results("discover")
    for name in (name for name in SHEETS if not results.find(method="bertopic", sheet=name)):
        (texts, truth), vectors = sheet(name), np.load(Path(sys.argv[1]) / f"{name}.npy")
        model = BERTopic(language=None)
        model.umap_model.random_state = 0
        topics = placed = model.fit_transform(texts, vectors)[0]
        if -1 in topics:
            placed = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
        results.add(
            method="bertopic",
            sheet=name,
            version=version("bertopic"),
            found=len(set(topics) - {-1}),
            left_out=topics.count(-1) / len(texts),
            ami=adjusted_mutual_info_score(truth, topics),
            ami_all_placed=adjusted_mutual_info_score(truth, placed),
        )
