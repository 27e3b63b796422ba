"""The models that can be stored, and the package that defines each.

Stored state names its model by a key of this table, never by an import path.
"""

MODEL_HOMES = {
    "HoeffdingTree": "trees",
    "ItemsetModel": "evolving",
    "SequenceModel": "evolving",
    "SVMClassifier": "svm",
    "TreeClassifier": "trees",
    "Window": "evolving",
}
