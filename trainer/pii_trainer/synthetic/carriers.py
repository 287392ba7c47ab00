"""A record written out as JSON, YAML, CSV, SQL, a form, a log line, code and so on."""

import json
import re
from collections.abc import Callable

from .passage import Passage, concat, join, rewrite, text_of
from .records import KeyStyle, Record, Row, camel, draw_record, header, kebab, pascal, shout, snake
from .scene import Scene

_LITERAL = re.compile(r"-?(0|[1-9]\d{0,11})(\.\d+)?|true|false|null")
_PROSE = (str.capitalize, str.title, str.lower)


def escape(passage: Passage) -> Passage:
    """`passage` as it is written inside a JSON string."""
    return rewrite(passage, lambda text: json.dumps(text, ensure_ascii=False)[1:-1])


def _quoted(value: Passage, quote: str = '"') -> Passage:
    text = text_of(value)
    if _LITERAL.fullmatch(text) and (len(text) < 6 or len(text) % 2):
        return value
    return concat(quote, escape(value) if quote == '"' else value, quote)


def _object(record: Record, indent: str = "") -> Passage:
    scene = record.scene
    colon = ": " if indent or scene.chance(0.6) else ":"
    pairs = [
        concat(f'"{key}"{colon}', _quoted(value)) for key, value in record.row(snake, snake, camel, pascal)
    ]
    if indent:
        return concat("{\n" + indent, join(",\n" + indent, pairs), "\n" + indent[2:] + "}")
    return concat("{", join("," + colon[1:], pairs), "}")


def _json(record: Record) -> Passage:
    return _object(record, record.scene.rng.choice(("", "", "  ")))


def _nested_json(record: Record) -> Passage:
    scene = record.scene
    if scene.chance(0.3):
        return concat(f'{{\n  "{record.subject}": ', _object(record, "    "), "\n}")
    if scene.chance(0.3):
        return concat(f'{{"{record.subject}": [', join(", ", (_object(record), _object(record))), "]}")
    return wrap(scene, "around_json", _object(record))


def _escaped_json(record: Record) -> Passage:
    inner = _object(record)
    return wrap(record.scene, "around_string", escape(inner) if record.scene.chance(0.5) else inner)


def wrap(scene: Scene, slot: str, inner: Passage) -> Passage:
    """Put `inner` where an entry of the word list has its `…`."""
    before, after = scene.word(slot).split("…")
    return concat(before, inner, after)


def _pairs(line: str, separator: str, quotes: str, *styles: KeyStyle, around: str = "") -> "Carrier":
    """A carrier that writes each field as `line`, in which K is the key and V the value.

    `¦` separates alternatives in `line` and `separator`. A space among `quotes` means unquoted.
    """

    def write(record: Record) -> Passage:
        rng = record.scene.rng
        before, after = rng.choice(line.split("¦")).rsplit("V", 1)
        quote = rng.choice(quotes).strip()
        lines = (
            concat(
                before.replace("K", key), _quoted(value, quote) if quote else value, after.replace("K", key)
            )
            for key, value in record.row(*styles)
        )
        body = join(rng.choice(separator.split("¦")), lines)
        if not around:
            return body
        opening, closing = record.scene.word(around).replace("§", record.subject).split("…")
        return concat(opening, body, closing)

    return write


def _cells(row: Row, separator: str) -> Passage:
    return join(separator, (_quoted(value) if separator in text_of(value) else value for _, value in row))


def _csv(record: Record) -> Passage:
    separator = record.scene.rng.choice(",,,,;\t|")
    rows = record.rows(snake, snake, str.title, camel)
    return join("\n", [separator.join(key for key, _ in rows[0]), *(_cells(row, separator) for row in rows)])


def _table(record: Record) -> Passage:
    rows = record.rows(snake, *_PROSE)
    keys = [key for key, _ in rows[0]]
    lines = [concat(" | ".join(keys)), concat(" | ".join("---" for _ in keys))]
    lines += [join(" | ", (value for _, value in row)) for row in rows]
    edge = record.scene.chance(0.75)
    return join("\n", (concat("| ", line, " |") if edge else line for line in lines))


def _insert(record: Record) -> Passage:
    rows = record.rows(snake)
    tuples = (concat("(", join(", ", (_quoted(value, "'") for _, value in row)), ")") for row in rows)
    columns = ", ".join(key for key, _ in rows[0])
    return concat(f"INSERT INTO {record.subject} ({columns}) VALUES ", join(",\n  ", tuples), ";")


def _form(record: Record) -> Passage:
    return (_CHINESE_FORM if record.scene.language == "zh" else _FORM)(record)


Carrier = Callable[[Record], Passage]
_FORM = _pairs("K: V¦K: V¦K: V¦- K: V¦**K:** V¦K - V¦K\tV¦K:\nV¦K V", "\n¦\n¦\n¦; ¦, ¦ | ", " ", *_PROSE)
_CHINESE_FORM = _pairs("K：V¦K：V¦K:V¦K: V¦【K】V¦K V¦- K：V", "\n¦\n¦，¦；¦ ", " ", str.lower)
_XML = '  <K>V</K>¦  <entry key="K">V</entry>¦  <add key="K" value="V"/>'
_ASSIGNMENT = "K = V¦const K = V;¦let K = V;¦K := V¦$K = V;¦self.K = V¦string K = V;¦val K = V"
_CARRIERS: dict[Carrier, int] = {
    _json: 6,
    _nested_json: 4,
    _escaped_json: 3,
    _form: 7,
    _csv: 3,
    _table: 2,
    _insert: 1,
    _pairs("  K: V", "\n", "   \"'", snake, camel, kebab, around="around_yaml"): 3,
    _pairs("K = V", "\n", '"" ', snake, kebab, around="around_toml"): 2,
    _pairs("K=V¦K=V¦export K=V¦ENV K=V¦  - K=V¦set K=V", "\n", "   \"'", shout): 3,
    _pairs("K: V", "\n", " ", header, around="around_headers"): 1,
    _pairs("K=V¦K=V¦K:V¦K=[V]", " ¦ ¦, ", '  "', snake, camel, around="around_log"): 3,
    _pairs(_XML, "\n", " ", camel, pascal, snake, around="around_xml"): 2,
    _pairs("K = V¦K=V", " AND ", "'", snake, around="around_where"): 1,
    _pairs("--K V¦--K=V", " ¦ \\\n  ", " \"'", kebab, around="around_command"): 1,
    _pairs("K=V", ", ", "\"'", snake, around="around_call"): 1,
    _pairs("'K': V¦K: V¦'K' => V¦:K => V", ", ¦,\n  ", "'", snake, camel, around="around_literal"): 2,
    _pairs(_ASSIGNMENT, "\n", '"', snake, camel, shout): 2,
    _pairs("K=V", "&", " ", snake, camel, around="around_body"): 1,
}


def structured(scene: Scene, personal: bool) -> Passage:
    """A record from `scene` in a random notation, holding a value if `personal`."""
    (carrier,) = scene.rng.choices(list(_CARRIERS), list(_CARRIERS.values()))
    return carrier(draw_record(scene, personal, most=4 if scene.chance(0.5) else 7))


def single_field(scene: Scene, personal: bool) -> Passage:
    """`context: value`, as the worker presents a field or a column."""
    record = draw_record(scene, personal, most=1)
    ((key, value),) = record.row(snake, snake, camel, shout, *_PROSE)
    if scene.chance(0.25):
        key = scene.word("field_path").replace("§", record.subject) + snake(key)
    return concat(f"{key}: ", value)
