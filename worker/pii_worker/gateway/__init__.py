"""`pii-gateway`: an HTTP proxy on loopback that masks each request to an LLM API, and restores its reply.

`server` takes a request, `bodies` masks it with what `memory` knows, and `relay` passes the reply back.
"""
