"""The thresholds of the search. Work is in units of about a second of one core, and scores and costs are in nats."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    # Confirming
    most_confirm_rows: int = 2048
    confirmed_of_a_batch: int = 3
    shortlist: int = 16  # of a batch, on noisy rows
    noisy_correlation: float = 0.6  # of neighbouring residuals: under it, they are more noise than misfit
    attempts_at_a_form: int = 3  # in one start
    idle_change: float = 0.01  # in the loss per row: an edit that makes less does nothing
    gain_worth_pruning: float = 0.3  # in the loss per row

    # The loop
    work_per_start: float = 1.5
    work_per_reduction: float = 0.6  # on the smaller table that a close approximation points to
    close_approximation: float = 0.03  # the most that its residuals' scale may be
    first_reduction: float = 0.8  # the work before it
    work_between_reductions: float = 0.3  # after a look that found none
    first_division: float = 0.3  # the work before it
    work_between_divisions: float = 0.25
    work_per_part: float = 0.3
    close_enough_to_divide: float = 0.1  # the most that a formula's residuals' scale may be
    close_frame: float = 1e-4  # and what free curves in its gaps may leave, for each to be searched
    lead_when_following: float = 0.02  # how far ahead of its share a move may get by following new leaders
    head_start: float = 0.012  # work that each move counts as spent, so that large shares come sooner
    share_for_fresh_starts: float = 0.75  # the rest of the budget goes to the best of all starts
    chance_to_vary: tuple[float, float] = (0.2, 0.6)  # a parent, on a move's first visit and on later ones
    share_before_review: tuple[float, float] = (0.5, 0.9)  # of a short budget, at most: on few rows, and on many
    share_before_names: float = 0.75
    first_review: float = 0.15  # the work after which the noise is first reconsidered
    work_before_more_rows: float = 0.5  # are confirmed on, if they are noisy
    work_before_names: float = 0.6  # are tried on many rows that show no noise
    second_look_at_names: float = 1.5  # the work after which the catalogue's models get other starts
    progress: float = 2.0  # a gain in the leader's score that counts
    patience: float = 2.0  # the least work without progress after which a formula that leaves only noise is accepted
    cost_of_a_plain_law: float = 32.0  # past it, the search goes on for a shorter exact formula
    work_between_posts: float = 1.0  # from one thread to the others

    # The pool
    pool_depth: int = 4  # a formula is kept until this many are both lighter and better
    parent_costs: tuple[float, float] = (8.0, 65.0)  # the range of structural cost that parents are sought in
    parent_beta: tuple[float, float] = (1.5, 1.8)  # of a beta distribution over that range
    share_of_the_leader: tuple[float, float] = (0.08, 0.6)  # of parents: once the move has had it, and before
    share_of_elbows: float = 0.7  # of the other parents: those that fit best for their cost
    worth_at_the_elbow: float = 2.0  # of a unit of loss, for the one that some moves follow
    heaviest_followed: float = 30.0  # the structural cost up to which they follow the leader too
    visit_penalty: float = 2.5  # places in the ranking of parents, after a first visit

    # Groups
    work_per_round: float = 0.3  # on one surrogate, at first
    screened: tuple[int, int] = (12, 512)  # the groups and rows that forms are confirmed on
    weighed: tuple[int, int] = (200, 4096)  # and those that the finalists are weighed on
    named_of_a_round: int = 7
    searched_of_a_round: int = 8
    respelt_of_a_round: int = 3
    finalists: int = 12

    # Tidying and the answer
    errors_to_snap: float = 2.5  # standard errors within which a constant may be snapped
    chance_of_coincidence: float = 0.03  # roughly, that a coefficient lies that close to so simple a number by luck
    named_weighed: int = 16
    searched_weighed: int = 20
    rows_of_an_approximation: int = 20  # what errors that are alike from row to row count as
    rows_of_gross_errors: int = 40  # and for each column, while they are over this share of the range of y:
    gross_error: float = 0.02
    finest_approximation: float = 5e-5  # of the range of y
    rival_margin: float = 9.0
    most_rivals: tuple[int, int] = (5, 10)  # of any support, and of those that are serious
    serious_support: float = 0.05
    longest_front: int = 10


OPTIONS = Options()
