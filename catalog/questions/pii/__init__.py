"""Which columns hold PII, where it goes, and who can see it unmasked."""
