"""Ollama's own routes. Its OpenAI-style ones drop the scores, and cut long prompts in silence."""

from typing import Any

from handful.backends.remote.client import Client
from handful.backends.remote.exact import SPARE_TOKENS, TRIAL
from handful.backends.remote.lettered import TOP, WINDOW, LetteredServer, Likeliest
from handful.backends.remote.server import Messages


class Ollama(LetteredServer):
    kind = "Ollama"

    @staticmethod
    def is_behind(client: Client) -> bool:
        return "version" in client.ask("/api/version") and "models" in client.ask("/api/tags")

    def models(self) -> dict[str, Any]:
        listed = self.client.call("/api/tags")["models"] or ()
        return {entry["name"]: [entry["digest"], entry.get("remote_host")] for entry in listed}

    def explore(self) -> None:
        if elsewhere := self.models()[self.name][1]:
            raise self.client.error(
                f"would pass your text on to {elsewhere}, where {self.name} runs. Choose a model "
                "that it runs itself, or name that server."
            )
        info = self.client.call("/api/show", {"model": self.name}).get("model_info") or {}
        trained = info.get(f"{info.get('general.architecture')}.context_length", WINDOW)
        self.window = min(trained, WINDOW) - SPARE_TOKENS
        self.likeliest(TRIAL)

    def likeliest(self, prompt: str | Messages) -> Likeliest:
        body = {
            "model": self.name,
            "stream": False,
            "logprobs": True,
            "top_logprobs": TOP,
            "truncate": False,
            "shift": False,
            "options": {"num_predict": 1, "temperature": 0, "num_ctx": self.window + SPARE_TOKENS},
        }
        if isinstance(prompt, str):
            route, body = "/api/generate", body | {"prompt": prompt, "raw": True}
        else:
            route, body = "/api/chat", body | {"messages": prompt, "think": False}
        # No scores come back if the token chosen ends the text. Asking for JSON rules that one out.
        for more in ({}, {"format": "json"}):
            reply = self.client.call(route, body | more)
            if scores := reply.get("logprobs"):
                return Likeliest(scores[0]["top_logprobs"], reply.get("prompt_eval_count", 0))
        raise self.client.error("returned no scores. Use Ollama 0.12.11 or later, or llama.cpp.")
