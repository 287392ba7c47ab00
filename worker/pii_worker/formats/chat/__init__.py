"""The requests and replies of OpenAI Chat Completions and Responses, Anthropic Messages, and Gemini.

`request` cuts a request body into segments, like any other format. A reply is not masked but restored:
`events` cuts it into events, and `reply` says what each event holds. `redact.replies` does the restoring.
"""
