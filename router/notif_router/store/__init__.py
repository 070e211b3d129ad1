"""Every Redis key and script. Scripts hold no rule, and treat payloads as opaque."""
