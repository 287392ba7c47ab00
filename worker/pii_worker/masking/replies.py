"""Restoring a chat API's reply, whole or as it streams.

A placeholder can be cut twice over: by the network, inside an event, and by the model, between two events of
one channel. So two things wait. An unfinished event waits whole. A channel's tail that could become a
placeholder is taken out of its event and put before the channel's next piece. If the channel closes first,
the tail goes out in an event that is made for it. A placeholder before a URL's host waits likewise, since
`urls` needs the host to say whether it may be restored.

The worker keeps nothing between calls. What waits travels in `pending`: one line of state, written as a
comment of server-sent events, and then the unfinished event. Both are taken from the reply before it is
restored, so `pending` never holds a value.
"""

import json
import re
from collections.abc import Callable

import msgspec

from pii_worker.errors import InputError
from pii_worker.formats.chat import events, reply
from pii_worker.formats.chat.events import Event
from pii_worker.formats.chat.reply import Piece
from pii_worker.formats.syntax import Replacement, escape_json, replaced
from pii_worker.masking import urls
from pii_worker.masking.lines import JSON_LEAD, Line, longer_lead
from pii_worker.masking.quotations import Quotations, Speller
from pii_worker.masking.restoring import Restoration, before_unfinished_escape

_STATE_LINE = ": pii-worker "
_MOST_CHANNELS = 1024
# The leads of a text that is known to be prose, and of one that is known to be JSON.
_PROSE, _ARGUMENTS = "text", '{"'
# How an event that is made here joins an array of events.
_COMMA_BEFORE, _COMMA_AFTER = ",{}", "{},"
_JSON_LEAD_SO_FAR = re.compile(r"\[*\{?")


class _Channel(msgspec.Struct, omit_defaults=True):
    """What is known of a text that has not ended.

    Attributes:
        lead: Its first characters but for white space, which tell JSON from prose.
        speller: What it takes to escape a value as its place needs.
        tail: What is held back.
        passed: As in `restoring.Step`.
        before: What `urls` must know of the text so far.
        event: What to write before and after the tail, should the channel close.
    """

    lead: str = _PROSE
    speller: Speller = msgspec.field(default_factory=lambda: Speller(line=Line()))
    tail: str = ""
    passed: str = ""
    before: str = ""
    is_tool: bool = False
    event: tuple[str, str] = ("", "")


class _State(msgspec.Struct, omit_defaults=True):
    channels: dict[str, _Channel] = {}
    open_arrays: int = 0


class ReplyStream:
    """Restores a reply with `restoration`. Without `tool_arguments`, tool calls keep their placeholders.

    `observer` is shown each piece before it is restored.
    """

    def __init__(
        self,
        restoration: Restoration,
        *,
        tool_arguments: bool,
        observer: Callable[[Piece], None] | None = None,
    ) -> None:
        self._restoration, self._tool_arguments, self._observer = restoration, tool_arguments, observer
        self._quotations = Quotations(restoration.values, restoration.escape)

    def restore(self, text: str, *, partial: bool) -> tuple[str, str]:
        """The restored part of `text`, and, with `partial`, what must go before the next chunk."""
        state, at = _read_state(text)
        output = []
        for event in events.cut(text, at, partial=partial):
            output.append(self._event(text, event, state))
            at = event.end
        if partial:
            return "".join(output), _state_line(state) + text[at:]
        if text.startswith("{", at) and not state.open_arrays:
            raise InputError("the reply is not valid JSON; if more of it is to come, pass `partial`")
        # A stream that was broken off ends as it came.
        closed = self._close(state, [""], _COMMA_AFTER if text[at:] else _COMMA_BEFORE)
        return "".join(output) + closed + text[at:], ""

    def _event(self, text: str, event: Event, state: _State) -> str:
        written = text[event.start : event.end]
        if event.data is None:
            ends = events.ends_stream(text, event) and state.open_arrays <= 1
            closed = self._close(state, [""], _COMMA_BEFORE) if ends else ""
            state.open_arrays = max(0, state.open_arrays + (written == "[") - (written == "]"))
            return closed + written
        found = reply.contents(event.data, streamed=event.kind == "server-sent" or state.open_arrays > 0)
        for name in found.opens:
            state.channels.setdefault(name, _Channel(lead=""))
        # Each event that closes something looks at every channel, so their number bounds the cost.
        if len(state.channels) + len(found.closes) > _MOST_CHANNELS:
            raise InputError(
                f"the reply streams over {_MOST_CHANNELS} texts at once; ask for it without streaming"
            )
        pieces = [piece for piece in found.pieces if self._tool_arguments or not piece.is_tool]
        last_pieces = {piece.channel: piece for piece in pieces}
        replacements: list[Replacement] = []
        for piece in pieces:
            if piece.channel is None:
                new = self._piece(piece, _new_channel(piece, ""), partial=False)
            else:
                ends = piece.channel.startswith(tuple(found.closes)) and last_pieces[piece.channel] is piece
                channel = state.channels.pop(piece.channel, None) or _new_channel(piece, _PROSE)
                new = self._piece(piece, channel, partial=not ends)
                if channel.tail:
                    channel.event = _event_around(piece, event)
                # An event that opens a channel would start it afresh if it were forgotten.
                if not ends and (
                    piece.channel in found.opens or self._quotations or _is_worth_keeping(channel)
                ):
                    state.channels[piece.channel] = channel
            if new is not None:
                node, shift = piece.value.node, event.offset - event.start
                replacements.append((node.start + shift, node.end + shift, new))
        return self._close(state, found.closes, _COMMA_AFTER) + replaced(written, sorted(replacements))

    def _piece(self, piece: Piece, channel: _Channel, *, partial: bool) -> str | None:
        """What to write in place of `piece`, or None if it stays as it is."""
        if self._observer:
            self._observer(piece)
        is_string = piece.value.kind == "string"
        old = piece.value.string if is_string else piece.value.source
        new = self._advance(channel, old, partial=partial)
        if new == old:
            return None
        return escape_json(new) if is_string else new

    def _advance(self, channel: _Channel, more: str, *, partial: bool) -> str:
        """Take `more` text into `channel`, and return what is now settled, restored."""
        restoration, text = self._restoration, channel.tail + more
        channel.lead = longer_lead(channel.lead, more)
        is_json = JSON_LEAD.match(channel.lead) is not None
        found, end, channel.passed = restoration.step(
            text, is_json=is_json, is_code=channel.is_tool, partial=partial, passed=channel.passed
        )
        verdict = urls.judge(
            channel.before,
            text[: before_unfinished_escape(text[:end]) if is_json and partial else end],
            found,
            restoration.values,
            is_json=is_json,
            is_tool=channel.is_tool,
            partial=partial,
        )
        restoration.unknown.update(dict.fromkeys(verdict.withheld))
        if verdict.end < end:
            channel.passed = ""
        found, end, channel.before = verdict.allowed, verdict.end, verdict.before
        channel.tail, channel.event = text[end:], ("", "")
        # Prose changes only where it quotes a file, and otherwise needs no state.
        if not (is_json or channel.is_tool or self._quotations):
            return restoration.write(text[:end], found)
        speller, spelled, at = channel.speller, [], 0
        for start, stop, value in found:
            speller.add(text[at:start], is_json=is_json)
            value = speller.spell(text[start:stop], value, self._quotations, is_tool=channel.is_tool)
            spelled.append((start, stop, value))
            at = start
        if partial:
            speller.add(text[at:end], is_json=is_json)
        return restoration.write(text[:end], spelled)

    def _close(self, state: _State, beginnings: list[str], in_array: str) -> str:
        """End the channels whose names have one of `beginnings`, and return events for their tails."""
        if not beginnings:
            return ""
        made = []
        for name in [name for name in state.channels if name.startswith(tuple(beginnings))]:
            channel = state.channels.pop(name)
            before, after = channel.event
            if rest := self._advance(channel, "", partial=False):
                written = before + escape_json(rest) + after
                made.append(in_array.format(written) if state.open_arrays else written)
        return "".join(made)


def _new_channel(piece: Piece, lead: str) -> _Channel:
    if piece.is_json:
        return _Channel(_ARGUMENTS, Speller(), is_tool=True)
    if not piece.is_tool:
        return _Channel(lead)
    name = reply.argument_name(piece.value)
    return _Channel(lead, Speller(name, Line()), before=urls.opening(name), is_tool=True)


def _event_around(piece: Piece, event: Event) -> tuple[str, str]:
    before, after = reply.event_around(piece.value)
    if event.kind != "server-sent" or event.data is None:
        return before, f"{after}\n"
    # Anthropic's client goes by the `event` line, which repeats the type.
    kind = escape_json(reply.kind_of(event.data))
    return (f"event: {kind}\n" if kind else "") + f"data: {before}", f"{after}\n\n"


def _is_worth_keeping(channel: _Channel) -> bool:
    """Prose with nothing held back needs no state, so `pending` is mostly empty."""
    may_be_json = JSON_LEAD.match(channel.lead) or _JSON_LEAD_SO_FAR.fullmatch(channel.lead)
    return bool(channel.tail or channel.passed or channel.before or channel.is_tool or may_be_json)


def _state_line(state: _State) -> str:
    if state == _State():
        return ""
    return f"{_STATE_LINE}{json.dumps(msgspec.to_builtins(state), separators=(',', ':'))}\n"


def _read_state(text: str) -> tuple[_State, int]:
    """The state at the start of `text`, and where the reply goes on."""
    end = text.find("\n") if text.startswith(_STATE_LINE) else -1
    if end < 0:
        return _State(), 0
    try:
        return msgspec.convert(json.loads(text[len(_STATE_LINE) : end]), _State), end + 1
    except (ValueError, RecursionError):
        pass
    raise InputError("`pending` has been changed; put it before the next chunk exactly as it was returned")
