"""Mining: itemsets, rules and sequences."""
