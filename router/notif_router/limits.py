"""The format versions and every bound on stored data. docs/operations.md lists the main ones for operators."""

# Of what producers write, which installed ones go on writing: events, calls, runs, beats and spool files.
FORMAT = 1
# Of what the workers keep in Redis.
STORE_FORMAT = 2

KIB = 1024
MIB = 1024 * KIB
HOUR = 3600
DAY = 24 * HOUR

EVENT_BYTES = 64 * KIB
EVENT_DEPTH = 16
REQUEST_BYTES = MIB
# A request's line and headers.
REQUEST_HEAD_BYTES = 96 * KIB
# A connection waits so long for its first request, and for each next one. Past the number, the oldest is closed.
FIRST_REQUEST_SECONDS = 10
NEXT_REQUEST_SECONDS = 120
IDLE_CONNECTIONS = 400
OPEN_REQUESTS = 400
# Either of those two may be passed for a moment, by clients that come all at once.
CONNECTIONS_IN_A_BURST = 2_000
BURST_SECONDS = 5
# For a sender whose requests hold many alerts, or attachments.
LARGE_REQUEST_BYTES = 16 * MIB
# n8n keeps the body of the request that failed in its error.
N8N_REQUEST_BYTES = 32 * MIB
EVENTS_IN_A_REQUEST = 10_000
# Of one source that reports through `connect`. A request counts once more for each hundred events.
REQUESTS_PER_MINUTE = 600
# Pairs of a source and an HTTP status. Those that gave no valid key or token have a list of their own.
REFUSED_SENDERS = 100
GATEWAY_REQUEST_BYTES = 64 * MIB
SPOOL_BYTES = 256 * MIB
SPOOL_BYTES_FOR_CRITICALS = 16 * MIB

HISTORY_SECONDS = 7 * DAY
HISTORY_EVENTS = 200_000
HISTORY_COMMANDS = 10_000
# A run's failure comes twice, from its producer and with its report. So its id is kept even when history is not.
FAILED_RUNS = 10_000
RESOLVED_INCIDENTS = 20_000
ROUTING_TABLES = 50
# In the SQL database: 13 months.
PAST_INCIDENTS_SECONDS = 397 * DAY
# Episodes that a later one has replaced in Redis, and that wait for the record worker.
UNRECORDED_EPISODES = 10_000
SOURCES = 1000
# The faults whose episodes are counted in Redis, for as long as the SQL database keeps them.
REMEMBERED_FAULTS = 50_000
NOTES_OF_A_FAULT = 10
LONGEST_NOTE = 500

# A post's count is edited no more often than this. Mattermost keeps a copy at each edit, so as an incident ages
# the wait grows to a share of that age, up to the longest.
EDIT_SECONDS = 10.0
EDIT_SHARE_OF_AGE = 0.05
LONGEST_EDIT_SECONDS = 900.0
# The same name is not pinged again this soon about the same incident or group.
PING_PAUSE_SECONDS = 15 * 60
# The bot polls a channel this often while it has live threads or someone talks to it, and otherwise seldom.
POLL_SECONDS = 3
IDLE_POLL_SECONDS = 20
# The deadline on each request to a receiver.
REQUEST_SECONDS = 10.0
# For other receivers than Mattermost.
RECEIVER_SECONDS = 20.0
# The messages that one channel still owes to single recipients.
LEFTOVERS = 30
# Longer than that deadline, and renewed before each request.
CHANNEL_LEASE_SECONDS = 15
RECORD_LEASE_SECONDS = 15
# A stored time that is further ahead than this shows that the clock was set back.
CLOCK_SLACK_SECONDS = 5
RETRY_SECONDS = DAY
# For each lane of an outbox, so that other posts take no room from criticals.
OUTBOX_DELIVERIES = 50_000
# Multiples of that cap. From the first, each source's additions are counted. A full lane still takes those of a
# source that has added less than the second, until it reaches the third.
OUTBOX_COUNTS_SOURCES_FROM = 0.9
OUTBOX_SHARE_OF_ONE_SOURCE = 0.01
OUTBOX_RESERVE_UNTIL = 1.2
# An outbox counts as far behind from one delivery for so many bytes of maxmemory: 1,024 in the private Redis.
MEMORY_PER_WHOLE_DELIVERY = 512 * KIB
DEAD_DELIVERIES = 10_000
OPEN_INCIDENTS = 20_000
# An incident with its progress takes about 2 KiB, so this holds incidents to a fifth of Redis.
MEMORY_PER_INCIDENT = 10 * KIB
# Past these, a new place gets an incident of its own, and a new incident a thread of its own.
CASES_IN_AN_INCIDENT = 100
CASES_IN_A_THREAD = 1000
# The different sets of fields that a case tells apart for recoveries.
FAILURES_OF_A_CASE = 50
SILENCES = 200
INHIBITIONS = 200
# The keys by which new incidents find their group. The oldest are forgotten.
GROUP_KEYS = 60_000
# Recoveries are kept for failures that arrive late: under so many keys, and so many under each.
RECOVERY_KEYS = 10_000
RECOVERIES_OF_ONE_KEY = 50

PRIVATE_REDIS_BYTES = 512 * MIB
# With less room than this on the private Redis's disk, a producer asks whether each event was written.
DISK_NEARLY_FULL_BYTES = 64 * MIB
# Kept aside on that disk, so that Redis can still write what it has accepted when the disk fills.
DISK_RESERVE_BYTES = 4 * MIB
# Shares of Redis's maxmemory. A full Redis refuses commits, leases and RQ alike, and then never drains.
SHORTEN_DELIVERIES_AT = 0.40
SHED_WHEN_IDLE_AT = 0.60
# From here on, each source may add only its share.
SHARE_MEMORY_AT = 0.65
MEMORY_SHARE_OF_ONE_SOURCE = 0.01
# Before other sources are refused, since routing a flood turns it into history.
SHED_HISTORY_AT = 0.66
REFUSE_EVENTS_AT = 0.70
SHED_RECORDS_AT = 0.80
PAUSE_ROUTING_AT = 0.88
REFUSE_CRITICALS_AT = 0.92
PAUSE_CRITICALS_AT = 0.96

CALLS = 200_000
CALLS_SPOOL_BYTES = 64 * MIB
REFUSED_CALLS = 10_000
# A call takes about 300 bytes, so this holds telemetry to 15 % of Redis.
MEMORY_PER_CALL = 2 * KIB
# For each budget and period. Any more share one place.
SPENDERS = 10_000
# Of the running totals, which are metrics. Each pair of a source and a model takes up to six.
LLM_TOTALS = 1200
# Sources, and pairs of a source and a model, whose habits are learnt. Each takes about 1 KiB.
HABITS = 5_000
# The spenders that `agent_call` is told to stop, for each budget.
STOPS = 200
RATE_MINUTES = 15
LONGEST_STREAK = 320

JOBS = 10_000
JOBS_OF_A_SOURCE = 2_000
OPEN_RUNS_OF_A_JOB = 1_000
# A job without a schedule is forgotten after so long without a run.
IDLE_JOB_SECONDS = 90 * DAY
# Reports that wait for the route worker, and runs that wait for the record worker.
REPORTS = 100_000
UNRECORDED_RUNS = 50_000
# In the SQL database.
RUNS_OF_A_JOB = 1_000
PAST_RUNS_SECONDS = 90 * DAY
# A new incident names a change of its source or job that is at most this old.
CHANGE_SECONDS = DAY
CHANGE_LOGS = JOBS + SOURCES
OCCURRENCES = 5
# The spans that have ended before their parent, counted by parent: in one web process, and of one source there.
WAITING_SPANS = 20_000
WAITING_SPANS_OF_A_SOURCE = 5_000
