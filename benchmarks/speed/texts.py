"""Seeded conversations in English and Chinese: prose and code, with personal data now and then.

No stretch of a window's length occurs twice, so a cache has nothing to find in a cold run.
"""

import random
import sysconfig
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from pydoc_data.topics import topics

from faker import Faker
from tokenizers import Tokenizer

_LOCALES = {"English": "en_US", "Chinese": "zh_CN"}
_MESSAGES = {
    "English": [
        "Please forward the report to {{name}} at {{free_email}} before the meeting.",
        "My number is {{phone_number}}, call me if the build fails again.",
        "Ship the replacement to {{street_address}}, {{city}}.",
        "The server at {{ipv4_public}} stopped answering after the last deploy.",
        "Can you explain why this function returns None for {{word}} lists?",
        "Rewrite the paragraph about {{bs}} so that it is shorter.",
    ],
    "Chinese": [
        "请在开会之前把报告发给{{name}}，邮箱是{{free_email}}。",
        "我的手机号是{{phone_number}}，构建再失败就打给我。",
        "换货请寄到{{address}}，谢谢。",
        "上次发布以后，{{ipv4_public}}这台服务器就没有响应了。",
        "能不能解释一下，这个函数处理{{word}}的时候为什么返回空值？",
        "把关于{{word}}和{{word}}的那一段改得短一些。",
    ],
}


def conversation(language: str, tokens: int, tokenizer: Tokenizer, seed: int = 0) -> str:
    """Exactly `tokens` tokens of it. `language` may also be `mixed`, for turns in both."""
    sources = [_turns(name, seed) for name in _LOCALES if language in (name, "mixed")]
    turns = (turn for both in zip(*sources, strict=True) for turn in both)
    parts: list[str] = []
    count = 0
    while count < tokens * 1.02:
        parts.append(next(turns))
        count += len(tokenizer.encode(parts[-1], add_special_tokens=False))
    text = "".join(parts)
    return text[: tokenizer.encode(text, add_special_tokens=False).offsets[tokens - 1][1]]


def short_texts(count: int, seed: int = 0) -> list[str]:
    """Distinct one-sentence messages, in both languages by turns."""
    both = zip(*(_messages(language, seed) for language in _LOCALES), strict=True)
    return list(islice(_distinct(text for pair in both for text in pair), count))


def _distinct(texts: Iterator[str]) -> Iterator[str]:
    seen = set()
    for text in texts:
        if text not in seen:
            seen.add(text)
            yield text


def _faker(language: str, seed: int) -> Faker:
    faker = Faker(_LOCALES[language])
    faker.seed_instance(seed)
    return faker


def _messages(language: str, seed: int) -> Iterator[str]:
    faker = _faker(language, seed)
    while True:
        yield faker.parse(faker.random_element(_MESSAGES[language]))


def _turns(language: str, seed: int) -> Iterator[str]:
    chance, faker = random.Random(f"{language} {seed}"), _faker(language, seed)
    manual = sorted({part for topic in topics.values() for part in topic.split("\n\n") if len(part) > 150})
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    for message in _messages(language, seed):
        if language == "English":
            prose = "\n\n".join(" ".join(part.split()) for part in chance.sample(manual, 3))
        else:
            prose = "".join(faker.sentence(12).replace(".", chance.choice("，，。")) for _ in range(10))
        yield f"user: {message}\nassistant: {prose}\n\n"
        if chance.random() < 0.3:
            lines = chance.choice(modules).read_text(encoding="utf-8").splitlines()
            start = chance.randrange(len(lines))
            yield "```python\n" + "\n".join(lines[start : start + 20]) + "\n```\n\n"
