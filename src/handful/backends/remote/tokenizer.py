"""A server's tokenizer, with the part of transformers' interface that prompts use."""

import re
from functools import lru_cache
from typing import Any

from tokenizers import AddedToken

from handful.backends.remote.server import Messages, Server, understood


class ServerTokenizer:
    bos_token_id = eos_token_id = None
    is_remote = True

    def __init__(self, server: Server) -> None:
        self._server, self.chat_template = server, server.chat_template
        self.added_tokens_decoder = {
            token: AddedToken(name, special=True) for name, token in server.controls.items()
        }
        self._controls = re.compile(f"({'|'.join(map(re.escape, server.controls)) or '(?!)'})")
        self._tokenise = lru_cache(maxsize=256)(server.tokenise)

    def encode(
        self, text: str, add_special_tokens: bool, split_special_tokens: bool = False, **_: Any
    ) -> list[int]:
        tokens: list[int] = []
        with understood(self._server.client, "tokens"):
            for i, part in enumerate(
                [text] if split_special_tokens else self._controls.split(text)
            ):
                if i % 2:
                    tokens.append(self._server.controls[part])
                elif part:
                    tokens += self._tokenise(part, add_special_tokens and i == 0)
        return tokens

    def get_chat_template(self) -> str:
        return self.chat_template or ""

    def apply_chat_template(self, messages: Messages, tokenize: bool, **options: Any) -> str:
        return self._server.render(messages, **options)
