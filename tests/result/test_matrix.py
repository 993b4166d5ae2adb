import pickle
from random import Random

import pytest

import pipeline_eval as pe
from pipeline_eval.result.matrix import MatrixCell


@pytest.mark.parametrize("seed", range(3))
def test_cells_and_commonest_errors_are_those_of_the_table(seed):
    random = Random(seed)
    cells = [(a, p, random.choice([0, 1, 2, 3, 3, 40 * (a == p)])) for a in range(12) for p in range(12)]
    columns = dict(zip("apw", zip(*random.sample(cells, len(cells)), strict=True), strict=True))
    result = pe.report(columns, actual="a", predicted="p", weight="w")

    expected = [MatrixCell(str(a), str(p), weight) for a, p, weight in cells if weight]
    matrix = result.matrix
    assert (matrix, len(matrix), matrix[-1], matrix[2:5]) == (expected, len(expected), expected[-1], expected[2:5])
    assert pickle.loads(pickle.dumps(result)).matrix == expected
    errors = sorted((cell for cell in expected if cell.actual != cell.predicted), key=lambda cell: -cell.count)
    assert [MatrixCell(*error[:3]) for error in result.confusions] == errors[:20]
    assert matrix.kinds_of_error == len(errors)
    for name in result.classes:
        assert matrix.commonest_errors(name, 2) == [cell for cell in errors if cell.actual == name][:2]
