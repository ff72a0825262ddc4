"""A teacher that prompts a language model behind an OpenAI-compatible API."""
