"""Strategies that need no look at the data."""

from harness import Options, Scorer, Selection, Strategy, UserError


class Last(Strategy[Options]):
    def choose(self, depth: int, scorer: Scorer) -> Selection:
        return Selection((depth,))


class SecondToLast(Strategy[Options]):
    def choose(self, depth: int, scorer: Scorer) -> Selection:
        # An encoder with one layer has only that to give.
        return Selection((max(depth - 1, 0),))


class TopFour(Strategy[Options]):
    def choose(self, depth: int, scorer: Scorer) -> Selection:
        if not depth:
            raise UserError("This encoder gives a single vector, so top-4 has nothing to choose. Leave --layers out.")
        if depth < 4:
            raise UserError(f"top-4 needs four layers, and this encoder has {depth}. Pass other --layers.")
        return Selection(tuple(range(depth - 3, depth + 1)))


class ListOptions(Options):
    layers: tuple[int, ...]


class Listed(Strategy[ListOptions]):
    def choose(self, depth: int, scorer: Scorer) -> Selection:
        return Selection(self.options.layers)
