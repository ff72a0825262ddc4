"""Words, sentences, paragraphs and windows of a text."""
