"""Readers: from files, frames and lists to tables whose columns are read when asked for."""
