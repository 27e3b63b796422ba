"""The models that can be stored, and the package that defines each.

Stored state names its model by a key of this table, never by an import path.
"""

MODEL_HOMES = {
    "Birch": "clusters.birch",
    "Clique": "clusters.clique",
    "CorrelatedAggregate": "streams",
    "DBSCAN": "clusters.dbscan",
    "Distinct": "streams",
    "GaussianMixture": "clusters.mixture",
    "HeavyHitters": "streams",
    "Histogram": "streams",
    "HoeffdingTree": "trees",
    "ItemsetModel": "evolving",
    "KMeans": "clusters.kmeans",
    "LossyItemsets": "streams",
    "Moments": "streams",
    "Quantiles": "streams",
    "Reservoir": "streams",
    "SequenceModel": "evolving",
    "SVMClassifier": "svm",
    "TreeClassifier": "trees",
    "Wavelet": "streams",
    "Window": "evolving",
}
