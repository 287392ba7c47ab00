- id: pii-redact
  name: personal data and credentials
  description: Fails if a file holds personal data or a credential. It prints places and kinds, never values.
  entry: pii-redact --check
  # pre-commit puts the file names last, so a project that sets its own `args` must end them with -f.
  args: [-f]
  language: python
  # Each process loads the model and uses every core.
  require_serial: true
