"""Seeded strings and chats that are hard on a tokenizer."""

import random
import unicodedata
from pathlib import Path

Chat = list[dict[str, str]]

ROOT = Path(__file__).resolve().parents[2]
SPACES = [
    *" \t\n\r\v\f\x1c\x1f\x85\xa0\u1680\u180e\u2003\u200b\u2028\u202f\u3000\ufeff",
    "  ",
    "\r\n",
    "\n\n",
]
WORDS = [
    *["the", "The", "don't", "WE'LL", "I'M", "'s", "'\u017f", "'re", "x_y", "http://a.b/c?d=1", "...", "?!"],
    *[
        "0",
        "42",
        "1234567",
        "3.14",
        "1,000",
        "\u00bd",
        "\u00b2",
        "\u0663\u0664",
        "\u2167",
        "\x00",
        "\x04",
        "\x7f",
    ],
    *["caf\u00e9", "cafe\u0301", "\u212b", "q\u0323\u0307", "\u1112\u1161\u11ab", "\ufb01", "a" * 70],
    *[
        "你好世界",
        "こんにちは",
        "Привет",
        "مرحبا",
        "नमस्ते",
        "สวัสดี",
        "😀",
        "👩\u200d👩\u200d👧",
        "🇪🇺",
        "<|",
        "|>",
    ],
]


def any_character(rng: random.Random) -> str:
    """One that this Python's Unicode assigns: regex libraries disagree about the newest."""
    while True:
        character = chr(rng.randrange(rng.choice([0x100, 0x3000, 0x20000])))
        if unicodedata.category(character) not in ("Cn", "Cs"):
            return character


def mixed_text(rng: random.Random, extra_words: list[str]) -> str:
    def piece() -> str:
        if rng.random() < 0.25:
            return any_character(rng)
        return rng.choice(rng.choice([SPACES, WORDS + extra_words]))

    return "x".join("".join(piece() for _ in range(rng.randint(1, 12))) for _ in range(2))


def source_text() -> str:
    return "".join(path.read_text() for path in sorted(ROOT.glob("engine/runner/*/*")))


def varied_texts(count: int, added_tokens: list[str]) -> list[str]:
    rng = random.Random(1)
    source = source_text()
    starts = [rng.randrange(len(source) - 400) for _ in range(count // 5)]
    excerpts = [source[start : start + rng.randint(1, 400)] for start in starts]
    return excerpts + [mixed_text(rng, added_tokens) for _ in range(count - len(excerpts))]


def varied_chats(count: int) -> list[Chat]:
    """No special tokens: the runner takes them for plain text in a message, on purpose."""
    rng = random.Random(2)
    markup = ["<think>\n", "\n</think>\n\n", "</think>"] * 4

    def message(role: str) -> dict[str, str]:
        text = rng.choice(["{}", "{}", "", "<tool_response>{}</tool_response>"])
        return {"role": role, "content": text.format(mixed_text(rng, markup))}

    roles = ["system", "user", "user", "assistant", "assistant"]
    return [[message(rng.choice(roles)) for _ in range(rng.randint(1, 5))] for _ in range(count)]
