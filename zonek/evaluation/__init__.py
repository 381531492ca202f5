"""Scores, error analysis and the HTML report. `SpanF1` is in `.metric`, apart, as `evaluate` is slow to import."""

from zonek.evaluation.scores import calibration, score_spans

__all__ = ["calibration", "score_spans"]
