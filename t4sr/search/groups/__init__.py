"""One form for several runs: the search works on surrogate tables, and its best forms are confirmed on the groups."""
