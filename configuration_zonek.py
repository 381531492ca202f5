"""For code written against a Hub repo's layout. Checkpoints get the real files, from zonek/model."""

from zonek.model.configuration_zonek import BertLexiconGatConfig, ChineseBertGlobalPointerConfig

__all__ = ["BertLexiconGatConfig", "ChineseBertGlobalPointerConfig"]
