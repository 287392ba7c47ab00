- id: pii-redact
  name: personal data and credentials
  description: Fails if a file holds personal data or a credential. It prints places and kinds, never values.
  entry: pii-redact --check --hook
  language: python
  # Each process loads the model and uses every core.
  require_serial: true
