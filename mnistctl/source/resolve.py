"""The second step of opening a source, and the only one that decides: from items to a layout.

`rules` make claims, `choose` fills each slot with the best, `doubts` checks the chosen images, and
`leftovers` explains the rest. None opens a file, but they may ask an item for a sample of its values,
or for its content.
"""

from collections.abc import Mapping, Sequence

from ..errors import DataError, Kind
from ..formats import ReadOptions
from . import declared, doubts, names, rules, shards
from .choose import Choice
from .item import Item
from .layout import Fate, Layout, Problem, Verdict
from .leftovers import Leftovers


def resolve(source: str, items: Sequence[Item], options: ReadOptions) -> Layout:
    """`source` is what the user gave, for messages."""
    candidates, broken_series = shards.join(items)
    pinned, problems = declared.pinned_claims(candidates)
    choice = Choice([*pinned, *rules.claims(candidates)], candidates, options)
    problems += [problem for item, problem in broken_series.items() if item in choice.verdicts]
    problems += choice.problems
    problems += doubts.problems(choice.filled, axes_were_given=bool(options.axes))

    leftovers = Leftovers(choice, source)
    verdicts = {piece: verdict for item, verdict in choice.verdicts.items() for piece in item.pieces}
    for item in candidates:
        if item.pieces[0] not in verdicts:
            verdict, problem = leftovers.explain(item)
            verdicts.update(dict.fromkeys(item.pieces, verdict))
            if problem:
                problems.append(problem)

    # A file that cannot be read is often the cause of the other problems, so it comes first.
    problems.sort(key=lambda problem: not any(item.error for item in problem.items))
    if not choice.filled and not problems:
        problems.append(_nothing_found(source, items, verdicts))
    return Layout(items, verdicts, choice.filled, problems, choice.kept_claims)


def _nothing_found(source: str, items: Sequence[Item], verdicts: Mapping[Item, Verdict]) -> Problem:
    """The most telling reason: that of a file that may hold data, else that of one with a data file's name."""
    failed = [item for item in items if item.error and item.path]
    unexplained = [item for item in failed if verdicts[item].fate is Fate.UNEXPLAINED]
    named_as_data = [item for item in failed if names.has_data_extension(item.path[-1])]
    for item in (*unexplained, *named_as_data):
        if item.error:
            return Problem(item.error, (item,))
    hint = f"see what is there: mnistctl inspect {source}; a file for each image is read only if it is a picture"
    return Problem(DataError(f"{source}: holds no images or labels", hint, Kind.MISSING))
