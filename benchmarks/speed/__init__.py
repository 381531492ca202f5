"""Times zonek against plain BERT, in turns in one run: python -m benchmarks.speed"""
