"""What a user wants reported: the policy as it is written, and its compiled form."""
