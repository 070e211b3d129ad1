"""Send a notice through Apprise: e-mail, ntfy, Telegram, Slack, SMS, PagerDuty and many more."""
