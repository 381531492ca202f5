"""For code written against a Hub repo's layout. Checkpoints get the real files, from zonek/model."""

from zonek.model.modeling_zonek import BertLexiconGatForNER, ChineseBertGlobalPointerForNER

__all__ = ["BertLexiconGatForNER", "ChineseBertGlobalPointerForNER"]
