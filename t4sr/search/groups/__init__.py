"""One form for several runs: the search works on stand-in tables, and its best forms are confirmed on the groups."""
