"""Trains on the public corpora, keeps a record of every run, and writes the docs' tables from it."""
