"""One reader for each dialect that providers speak. `agent_call`, `guard` and the gateway share them."""
