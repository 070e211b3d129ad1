"""OpenTelemetry traces as runs. Only listed attributes are kept, since the others hold prompts."""
