"""Two-class views of rows whose model gives a score for each class, or several labels.

A view asks one yes-or-no question of every row, such as "is it a cat?" or "is its class among the five highest
scores?". So each is an ordinary problem of two classes, and the metrics and bounds of those apply to it. A class's own
view is named as the class. The other names start with a space, which no label does.
"""

from pipeline_eval.counts.slices import ByValue

VIEW = ByValue(" view")  # In the counts of views, each grouping starts with this slice.

EVERY_CLASS = " every class"  # In a request, it stands for the view of each class.
EVERY_CLASS_IF_FEW = " every class if few"
ACTUAL_SCORE = " actual score"  # Every row is positive, and has the score of its actual class.
TOP_SCORE = " top score"  # A row has its highest score, and is predicted positive if that is of its actual class.
SQUARED_ERROR = " squared error"  # A row's score is half of its Brier score.
TOP_K = " top {}"  # Every row is positive, and is predicted so if its class is among the k highest scores.
# These two are worked out from the cells, and are not counted by the engine.
ANSWERED = " answered"  # Every labelled row is positive, and is predicted so unless the model abstains.
WITHIN = " within {}"  # Every row is positive, and is predicted so if it is at most k steps from its class.
