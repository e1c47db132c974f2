"""Pairing expected with actual items so that the total credit is greatest."""

from collections.abc import Sequence

Credits = Sequence[Sequence[float]]  # credits[expected][actual]; 0 means that the two cannot pair
Pairs = list[tuple[int, int]]


def pair_in_order(credits: Credits) -> Pairs:
    """A weighted longest common subsequence."""
    rows, columns = len(credits), len(credits[0]) if credits else 0
    best = [[0.0] * (columns + 1) for _ in range(rows + 1)]
    for row in reversed(range(rows)):
        for column in reversed(range(columns)):
            paired = credits[row][column] + best[row + 1][column + 1]
            best[row][column] = max(paired, best[row + 1][column], best[row][column + 1])
    pairs, row, column = [], 0, 0
    while row < rows and column < columns:
        if credits[row][column] and best[row][column] == credits[row][column] + best[row + 1][column + 1]:
            pairs.append((row, column))
            row, column = row + 1, column + 1
        elif best[row][column] == best[row + 1][column]:
            row += 1
        else:
            column += 1
    return pairs


def pair_any_order(credits: Credits) -> Pairs:
    """The assignment problem, by the Hungarian method. Greedy pairing lets a bare name take a call another needs."""
    rows, columns = len(credits), len(credits[0]) if credits else 0
    width = max(rows, columns)
    row_price, column_price = [0.0] * rows, [0.0] * (width + 1)
    owner = [-1] * (width + 1)  # the last column is where each search starts
    for new_row in range(rows):
        owner[width], column = new_row, width
        slack, came_from, visited = [float("inf")] * width, [width] * width, set()
        while (row := owner[column]) != -1:
            visited.add(column)
            open_columns = [other for other in range(width) if other not in visited]
            for other in open_columns:
                cost = -(credits[row][other] if other < columns else 0.0) - row_price[row] - column_price[other]
                if cost < slack[other]:
                    slack[other], came_from[other] = cost, column
            column = min(open_columns, key=slack.__getitem__)
            step = slack[column]
            for other in visited:
                row_price[owner[other]] += step
                column_price[other] -= step
            for other in open_columns:
                slack[other] -= step
        while column != width:
            owner[column], column = owner[came_from[column]], came_from[column]
    return sorted((row, column) for column, row in enumerate(owner[:columns]) if row != -1 and credits[row][column])


def pair_in_groups(credits: Credits, sizes: Sequence[int]) -> Pairs:
    """In order, except that the actual items within each group (of these sizes) may pair in any order."""
    if all(size == 1 for size in sizes):
        return pair_in_order(credits)
    best: list[tuple[float, Pairs]] = [(0.0, [])] * (len(credits) + 1)  # by how many expected items are used up
    first = 0
    for size in sizes:
        before, best = best, list(best)
        for end in range(1, len(credits) + 1):
            for start in range(end):
                block = [row[first : first + size] for row in credits[start:end]]
                pairs = [(start + row, first + column) for row, column in pair_any_order(block)]
                total = before[start][0] + sum(credits[row][column] for row, column in pairs)
                if total > best[end][0]:
                    best[end] = total, before[start][1] + pairs
        first += size
    return best[-1][1]
