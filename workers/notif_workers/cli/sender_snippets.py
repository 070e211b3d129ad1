"""What `connect` prints for each tool that reports through a URL of its own."""

SENDER_SNIPPETS = {
    "alertmanager": """\
In alertmanager.yml, add this receiver and name it in a route:

receivers:
  - name: notif-router
    webhook_configs:
      - url: {url}
        send_resolved: true

Keep send_resolved: an alert stays open here until Alertmanager says that it is resolved.""",
    "grafana": """\
In Grafana, under Alerting > Contact points, add one with the integration Webhook and this URL:

{url}

Leave "Disable resolved message" unchecked. Press Test, then name the contact point in a notification policy.""",
    "uptime-kuma": """\
In Uptime Kuma, under Settings > Notifications, add one of the type Webhook with this Post URL:

{url}

Keep the request body as application/json. Press Test, then turn the notification on for each monitor.""",
    "slack": """\
Wherever the tool asks for the URL of a Slack or Mattermost webhook, give it this one:

{url}

To try it:

curl --json '{{"text": "The backup failed"}}' {url}""",
    "sentry": """\
Change only the DSN, in any official Sentry SDK:

SENTRY_DSN={url}

Python    sentry_sdk.init(dsn="{url}")
Node      Sentry.init({{ dsn: "{url}" }})""",
    "healthchecks": """\
Wherever a tool asks for a healthchecks ping URL, give it this one, with the job's name in place of JOB:

{url}/JOB

From a script, send its exit status, and its output as the log:

curl -fsS -m 10 --retry 3 {url}/backup/start
output=$(./backup.sh 2>&1); curl -fsS -m 10 --retry 3 --data-raw "$output" {url}/backup/$?

So that a run which does not come is told, give the job a schedule in the routing file:

"jobs": {{"backup": {{"cron": "0 3 * * *"}}}}

`notif-router jobs` then shows it.""",
    "otlp": """\
For n8n 2.19 or later, set these in its environment, and restart it. No workflow needs an edit.

N8N_OTEL_ENABLED=true
N8N_OTEL_EXPORTER_OTLP_ENDPOINT={url}

Keep the error workflow of `connect n8n` too: only it has the cause of a failure.

For any OpenTelemetry SDK:

OTEL_EXPORTER_OTLP_ENDPOINT={url}
OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf

`notif-router jobs` then shows each workflow, and each span that starts a trace.""",
    "json": """\
Have the tool POST any JSON to this URL, with the event's name in the query:

{url}?event=NAME

The body becomes the event's fields. To try it:

curl --json '{{"message": "The backup failed", "host": "db1"}}' '{url}?event=backup_failed'""",
}
