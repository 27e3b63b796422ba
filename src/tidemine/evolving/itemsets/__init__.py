"""Frequent itemsets under insertion and deletion: one module for each way to keep them."""
