"""The moves of the search, one kind to a file. `context.Move` says what a move is; `schedule` lists them."""
