"""The error workflow that `connect n8n` prints."""

from typing import Any


def error_workflow(url: str) -> dict[str, Any]:
    request: dict[str, Any] = {"method": "POST", "url": f"{url}/v1/n8n", "sendBody": True, "specifyBody": "json"}
    request |= {"jsonBody": "={{ JSON.stringify($json) }}", "options": {"timeout": 10_000}}
    request |= {"authentication": "genericCredentialType", "genericAuthType": "httpHeaderAuth"}
    trigger = {"name": "Error Trigger", "type": "n8n-nodes-base.errorTrigger", "typeVersion": 1, "parameters": {}}
    notify = {"name": "Notify", "type": "n8n-nodes-base.httpRequest", "typeVersion": 4.2, "parameters": request}
    notify |= {"retryOnFail": True, "onError": "continueRegularOutput"}
    return {
        "nodes": [trigger | {"position": [0, 0]}, notify | {"position": [220, 0]}],
        "connections": {"Error Trigger": {"main": [[{"node": "Notify", "type": "main", "index": 0}]]}},
    }
