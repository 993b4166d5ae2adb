"""Reads the gate's `costs` in terms of a run's classes."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from pipeline_eval.counts.labels import Labels
from pipeline_eval.errors import DataError, listed
from pipeline_eval.metrics.slice_counts import CostColumn, Price, SliceCounts

# For each (actual, predicted) error, its cost or the column that holds it.
Costs = Mapping[tuple[str, str], Fraction | str]


def read_prices(costs: Costs, labels: Labels, columns: Sequence[str]) -> tuple[dict[tuple[str, str], Price], str]:
    """The price of each error and, if costs cannot be told, why not. `columns` are the cost columns of the counts."""
    prices: dict[tuple[str, str], Price] = {}
    problem = "" if costs else "the gate has no `costs`"
    given: dict[tuple[str, str], Fraction | str] = {}
    for pair, price in costs.items():
        actual, predicted = map(labels.find, pair)
        if actual is None or predicted is None:
            problem = f"`costs` names {listed(pair)}, but the labels are {listed(labels.classes)}"
        elif given.setdefault((actual, predicted), price) != price:
            raise DataError(
                f"`costs` has two costs for {actual} -> {predicted}, since {' -> '.join(pair)} is read as that"
                " too. Keep one, or give a column of costs."
            )
        elif isinstance(price, Fraction):
            prices[actual, predicted] = price
        elif price in columns:
            prices[actual, predicted] = CostColumn(columns.index(price))
        else:
            problem = f"the cost column {price!r} was not counted"
    return prices, problem


def refuse_unusable_costs(counts: SliceCounts, columns: Sequence[str]) -> None:
    """Refuse errors whose cost is in a column that has none for them."""
    for cell, tally in counts.cells.items() if columns else ():
        for model, predicted in enumerate(cell.predictions):
            price = counts.context.price(cell, model)
            if isinstance(price, CostColumn) and (rows := tally.costs[price.at].unusable):
                raise DataError(
                    f"The cost column {columns[price.at]!r} is missing, negative or not a finite"
                    f" number for {rows:,.0f} of the {cell.actual} -> {predicted} errors. Give each a cost."
                )
