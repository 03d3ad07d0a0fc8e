"""A language model on a server: llama.cpp, vLLM, SGLang, Ollama or an OpenAI-style chat service."""

from handful.backends.remote.model import RemoteModel

__all__ = ["RemoteModel"]
