"""In single precision a short series is often exact to rounding on every row, and yet many rows together refute it."""

from t4sr.search.engine import Search

_MOVES, _ROUNDS = ("close", "perturb", "grow"), 3
_MARGIN = 0.02  # in the loss per row: a formula that fits worse than the best by more no longer counts as exact


def _work_on_the_leader(search: Search, moves: tuple[str, ...]) -> None:
    for name in moves:
        if name in search.schedule and not search.run.is_over():
            search.make_move(name, search.leader, may_vary=False)


def look_under_rounding(search: Search) -> None:
    """Takes the rounding for noise while a few moves work on an exact leader."""
    population, scorer, first = search.population, search.scorer, search.leader
    objective, members = scorer.objective, population.pool.best(1)
    if not (first.exact and objective.is_single and objective.has_many_rows and not search.run.is_over()):
        return
    population.rescore(objective.with_rounding_as_noise(first.formula, scorer.options.most_confirm_rows), members)
    population.is_noisy = True
    for _ in range(_ROUNDS):
        earlier = search.leader
        _work_on_the_leader(search, _MOVES)
        if search.leader.score > earlier.score - scorer.options.progress:
            break
    scorer.objective.exact_loss = search.leader.fit.loss + _MARGIN
    population.rescore(scorer.objective, [first, *population.pool.best(1)])
    if not search.leader.exact:  # the further rows have refuted them all
        population.rescore(objective, members)
    elif search.leader.key != first.key:  # it may be a longer series, so the search for a shorter formula starts again
        population.is_noisy, search.progress_at = False, search.run.work
        search.run.seen[:] = 0
        search.leader.visits.clear()
        _work_on_the_leader(search, _MOVES[:1])
        search.explore()
