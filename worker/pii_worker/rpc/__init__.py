"""The two wire protocols. Only `server` reads or writes."""

ASTRLINK_NAME = "astrlink-privacy-worker"
ASTRLINK_FAILURE = f"{ASTRLINK_NAME}: startup_or_protocol_failure"
