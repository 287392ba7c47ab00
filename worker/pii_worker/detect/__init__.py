"""Detection: from texts to sorted, disjoint spans."""
