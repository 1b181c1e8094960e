"""Every number that is set by hand in the score of a formula, each with its reason. The grammar's are fitted."""

# Which form
#: The shares of the sources of a law; the grammar has the rest. Where the field is known, most published fits are of
#: one of its own models. Any other named model is about as likely as a form without a name. A guess was worth typing.
SHARE_OF_FIELD, SHARE_OF_NAMED, SHARE_OF_GUESSES, SHARE_OF_LINEAR = 0.6, 0.15, 0.1, 0.04
#: A common model is used this many times as often as a usual one, and that as a rare one; so too within a field.
STEP_IN_USE = 20.0

# Which kind of experiment
#: How much likelier a column's name is under a kind that has the word, than under one that has not.
ODDS_OF_A_WORD = 40.0
#: The same for a design, which many kinds share.
ODDS_OF_A_DESIGN = 5.0
#: The share of experiments that are of none of the kinds.
NO_KIND = 0.55

# The constants
#: In nats: a constant's prior is this much wider than its own size, or than what would move the whole signal.
RANGE = 0.2
#: In nats, for each constant that the rows do not fix: experiments are laid out so that a law's constants show.
UNSEEN_CONSTANT = 4.0

# No real law is exact
#: The chance that a law is off by a smooth discrepancy; and its typical size, as a share of the signal's.
CHANCE_OF_DISCREPANCY, DISCREPANCY = 0.1, 0.04

# What no prior on symbols sees
#: In nats, of a pole among the rows, a wall just past them or a degenerate named model. A value only as a limit
#: costs half of it, and a turn that no row shows a third.
WILD = 9.0
