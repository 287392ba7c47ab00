"""The requests and replies of OpenAI, Anthropic, Gemini and Ollama.

`outline` says what each field of a request is, and `request` cuts it into segments, like any other format.
`media` takes out what cannot be read. A reply is not masked but restored: `events` cuts it into events, and
`reply` says what each event holds. `masking.replies` does the restoring.
"""
