"""Print a label for each line of the files given, or of standard input. See README.md."""

import argparse
import fileinput
import json
import os
import re
import struct
import sys
from collections import Counter
from functools import lru_cache
from itertools import compress, pairwise
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads this as it is imported

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

onnxruntime.disable_telemetry_events()


class Predictor:
    def __init__(self, folder: Path = Path(__file__).parent) -> None:
        self.about = json.loads((folder / "student.json").read_bytes())
        tokenizer: Any = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # 1.0
        self.session = onnxruntime.InferenceSession(
            folder / "model.onnx", providers=["CPUExecutionProvider"]
        )

    def probabilities(self, text: str) -> np.ndarray:
        """One for each of `about["classes"]`. Join a row's several fields with line breaks."""
        about = self.about
        words = re.findall(about["word"], text[: about["characters"]].lower())
        terms = [*words, *map(" ".join, pairwise(words))]
        counts = Counter(abs(murmur3(term)) % about["buckets"] for term in terms)
        inputs = {
            "tokens": np.array(self.tokenizer.encode(about["prefix"] + text).ids, dtype=np.int64),
            "buckets": np.array([*counts], dtype=np.int64),
            "counts": np.array([*counts.values()], dtype=np.float32),
        }
        return self.session.run(None, inputs)[0]

    def answer(self, text: str) -> dict[str, Any]:
        """`unsure` tells whether the student would have passed the row on to its teacher."""
        about, p = self.about, self.probabilities(text)
        several = about["label_threshold"] is not None
        given = p >= about["label_threshold"] if several else np.arange(len(p)) == p.argmax()
        confidence = float(np.where(given, p, 1 - p).prod() if several else p.max())
        may_be_rare = bool(((p >= about["rare"]) & ~given).any())
        labels = list(compress(about["classes"], given))
        return {
            "label": labels if several else labels[0],
            "confidence": round(confidence, 6),
            "unsure": may_be_rare or confidence < about["threshold"],
        }


@lru_cache(maxsize=100_000)
def murmur3(term: str) -> int:
    """MurmurHash3 in 32 signed bits, as scikit-learn hashes words."""
    data, mask, state = term.encode(), 0xFFFFFFFF, 0
    blocks = struct.iter_unpack("<I", data + bytes(4 - len(data) % 4))  # the last is the tail
    for number, (block,) in enumerate(blocks):
        block = block * 0xCC9E2D51 & mask
        state ^= (block << 15 | block >> 17) * 0x1B873593 & mask
        if number < len(data) // 4:
            state = ((state << 13 | state >> 19) * 5 + 0xE6546B64) & mask
    state ^= len(data)
    state = (state ^ state >> 16) * 0x85EBCA6B & mask
    state = (state ^ state >> 13) * 0xC2B2AE35 & mask
    state ^= state >> 16
    return state - (state >> 31 << 32)


def printed(predictor: Predictor, line: str, as_json: bool) -> str:
    text = line.removeprefix("\ufeff").removesuffix("\n")
    if not text.strip():
        return "null" if as_json else ""
    answer = predictor.answer(text.replace("\t", "\n", len(predictor.about["fields"]) - 1))
    if as_json:
        return json.dumps(answer, ensure_ascii=False)
    label = answer["label"]
    shown = ("; ".join(map(str, label)) or "(none)") if isinstance(label, list) else str(label)
    return " ".join(shown.splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="UTF-8 text, with one row a line")
    parser.add_argument("--json", action="store_true", help="add each label's confidence")
    options, predictor = parser.parse_args(), Predictor()
    for stream in sys.stdin, sys.stdout:
        stream.reconfigure(encoding="utf-8", errors="strict", newline=None)  # type: ignore[union-attr]
    try:
        with fileinput.input(options.files, encoding="utf-8") as lines:
            for line in lines:
                print(printed(predictor, line, options.json), flush=True)
    except UnicodeDecodeError:
        parser.error("the input is not UTF-8 text. Save it as UTF-8.")
    except BrokenPipeError:
        os._exit(1)  # the reader has left, so nothing more can be flushed
    except OSError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
