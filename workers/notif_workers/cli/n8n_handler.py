"""The error workflow that `connect n8n` prints."""

from typing import Any

# An expression and not a Code node, so that a failure of n8n's code runner is reported too.
# n8n ends an expression at the first two closing braces in a row, so the code must have none.
CLIPPED_ITEM = r"""={{ (() => {
  /* n8n keeps the whole body of a failed request in the error, images included. */
  const LARGEST_ITEM = 250000;
  const LEAST_CHARACTERS = 500;
  const CHARACTERS_PER_ENTRY = 16;
  const CLIPPED = '[…clipped]';
  const clip = (value, characters) => {
    const entries = Math.floor(characters / CHARACTERS_PER_ENTRY);
    if (typeof value === 'string') {
      const text = value.replace(/[\w+\/=-]{200}[\w+\/=-]*/g, (encoded) => encoded.slice(0, 100) + '…');
      if (text.length <= characters) return text;
      return text.slice(0, characters / 2) + ' ' + CLIPPED + ' ' + text.slice(-characters / 2);
    }
    if (value === null || typeof value !== 'object') return value;
    if (value.type === 'Buffer') return null;
    if (Array.isArray(value)) {
      if (value.length <= entries) return value;
      return value.slice(0, entries).concat(CLIPPED);
    }
    if (Object.keys(value).length <= entries) return value;
    return Object.fromEntries(Object.entries(value).slice(0, entries).concat([[CLIPPED, CLIPPED]]));
  };
  for (let characters = LARGEST_ITEM / 2; ; characters = Math.floor(characters / 3)) {
    const item = JSON.stringify($json, (key, value) => clip(value, characters));
    if (item.length <= LARGEST_ITEM || characters / 3 < LEAST_CHARACTERS) return item;
  }
})() }}"""

# Pasting onto the canvas brings nodes and no settings, so the advice is a node.
_CALLER_POLICY_ADVICE = """\
n8n runs this handler only for the workflows that **Settings > This workflow can be called by** admits.

Choose the workflows of the same project there, and give every other project a copy of this handler."""


def error_workflow(url: str) -> dict[str, Any]:
    trigger = {
        "name": "Error Trigger",
        "type": "n8n-nodes-base.errorTrigger",
        "typeVersion": 1,
        "position": [0, 0],
        "parameters": {},
    }
    notify = {
        "name": "Notify",
        "type": "n8n-nodes-base.httpRequest",
        "typeVersion": 4.2,
        "position": [220, 0],
        "parameters": {
            "method": "POST",
            "url": f"{url}/v1/n8n",
            "authentication": "genericCredentialType",
            "genericAuthType": "httpHeaderAuth",
            "sendBody": True,
            "specifyBody": "json",
            "jsonBody": CLIPPED_ITEM,
            "options": {"timeout": 10_000},
        },
        "retryOnFail": True,
        "onError": "continueRegularOutput",
    }
    note = {
        "name": "Who may call this",
        "type": "n8n-nodes-base.stickyNote",
        "typeVersion": 1,
        "position": [0, -200],
        "parameters": {"content": _CALLER_POLICY_ADVICE, "width": 420, "height": 160},
    }
    return {
        "nodes": [trigger, notify, note],
        "connections": {"Error Trigger": {"main": [[{"node": "Notify", "type": "main", "index": 0}]]}},
        # n8n 3 refuses every caller of a workflow whose policy is "any".
        "settings": {"executionOrder": "v1", "callerPolicy": "workflowsFromSameOwner"},
    }
