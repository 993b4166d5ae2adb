"""What the words in a column's name say that it is for."""

import re

TRUTH = {"actual", "actuals", "truth", "true", "gold", "gt", "groundtruth", "ytrue"}
# These name the actual labels when they stand alone, and as often a feature when they do not: target_market.
TARGET = {"observed", "obs", "real", "target", "targets", "outcome", "expected", "reference", "references", "ref"}
LABEL = {"label", "labels", "class", "classes", "y", "tag", "tags"}
FILLER = {"id", "ids", "idx", "index", "name", "names", "value", "text", "test", "val", "ground"}
PREDICTED = {"pred", "preds", "predict", "predicted", "prediction", "predictions", "guess", "hat", "yhat", "ypred"}
OUTPUT = {"model", "output", "outputs", "out", "response", "answer", "result", "verdict", "decision"}
PROBABILITY = {"prob", "probs", "proba", "probas", "probability", "probabilities", "softmax", "p"}
CONFIDENCE = {"confidence", "conf", "certainty"}
SCORE = PROBABILITY | CONFIDENCE | {"score", "scores", "logit", "logits", "margin"}
OTHER_MODEL = {"champion", "live", "prod", "old", "previous", "baseline"}
ID = {"id", "idx", "index", "uuid", "key", "row", "unnamed"}
# These say whether the model was right, so they are no label, no prediction and no slice.
GRADE = {"correct", "incorrect", "wrong", "match", "matches", "misclassified", "loss"}
# These say whose row it is or where it came from.
CONTEXT = {"sex", "gender", "male", "female", "race", "age", "region", "country", "channel", "device", "split", "fold"}
TIME = {"at", "date", "time", "timestamp", "day", "ts", "dt"}
AMOUNTS = {"count": {"count", "counts", "n", "cnt", "freq", "frequency"}, "weight": {"weight", "sample_weight"}}


def words_of(name: str) -> set[str]:
    """The words of a name, whether that is y_pred, yPred or Y-Pred."""
    return set(re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def subject(words: set[str]) -> set[str]:
    """What a name is about, whatever its role: `fake` for both is_fake and predicted_fake."""
    return words - TRUTH - LABEL - FILLER - PREDICTED - SCORE - {"is"}
