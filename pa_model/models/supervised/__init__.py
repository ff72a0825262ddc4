"""The trained tagger: collators, encoders, decoders and their storage."""
