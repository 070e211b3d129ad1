"""The name of every key. Scripts see the same names in their table `K`."""

PREFIX = "notif:"

FORMAT = PREFIX + "format"  # string: the format version, set by the first worker
MIGRATING = PREFIX + "migrating"  # string: set while records of the format before are still to be converted
EVENTS = PREFIX + "events"  # stream: events not yet routed
URGENT = PREFIX + "urgent"  # stream: events that their producer marked as critical
FIRST = PREFIX + "first"  # stream: commands, the events about jobs, and criticals that were taken out of a backlog
STREAMS = (FIRST, URGENT, EVENTS)  # in the order in which they are read
MEMORY_TAKEN = PREFIX + "memory-taken:"  # + an event's tag. String, for a while: bytes added since Redis got short
ROUTE_LEASE = PREFIX + "route-lease"  # hash: holder, until
COUNTS = PREFIX + "counts"  # hash: name -> running total
WORKERS = PREFIX + "workers"  # hash: name -> when it was last seen, and what it is
CRASHES = PREFIX + "crashes:"  # + a role and a host. String, for a minute: how often it has crashed
CLOCK = PREFIX + "clock"  # string: Redis's time when the route worker last looked
PROBE = PREFIX + "probe"  # what `doctor` writes and deletes
REFUSED = PREFIX + "refused"  # hash, for a day: an HTTP status and a source -> its refused requests
REFUSED_STRANGERS = PREFIX + "refused-strangers"  # the same, for requests without a valid key or token
ENDED_SESSION = PREFIX + "ended-session:"  # + the id of a session or of a used link. String, until it would expire
OPERATORS = PREFIX + "operators"  # set: the routing file's `operators`, as they were last seen
TAKEN_OFF = PREFIX + "taken-off:"  # + a name. String, for a while: when they were taken off that list

TABLE = PREFIX + "table"  # hash: digest, host and at of the routing table in force
TABLES = PREFIX + "tables"  # hash: digest -> table, kept so that old events can be explained
TABLE_ORDER = PREFIX + "table-order"  # sorted set: digest by time
PUBLISHED = PREFIX + "published"  # hash: host -> the digest that it published last

HISTORY = PREFIX + "history"  # hash: event or command id -> outcomes, a newline, the event
HISTORY_ORDER = PREFIX + "history-order"  # list: one "time id id ..." for each commit
INCIDENTS = PREFIX + "incidents"  # hash: id -> incident
RESOLVED = PREFIX + "resolved"  # sorted set: incident id by time
LIVE = PREFIX + "live"  # sorted set: incident id by its last event
SEARCH = PREFIX + "search"  # hash: incident id -> the text that a search looks in
UNRECORDED = PREFIX + "unrecorded"  # sorted set: incident id by when it changed, until the SQL database has that
PAST_EPISODES = PREFIX + "past-episodes"  # list: episodes that a later one has replaced, until it has them too
LAST_EVENTS = PREFIX + "last-events"  # sorted set: source by its last event
LAST_CALLS = PREFIX + "last-calls"  # sorted set: source by its last LLM call
THREADS = PREFIX + "threads"  # hash: id -> thread
LIVE_GROUPS = PREFIX + "live-groups"  # sorted set: id of each live thread with several incidents, by its last event
ENDED_THREADS = PREFIX + "ended-threads"  # sorted set: thread id by time
CANDIDATES = PREFIX + "signs"  # hash: the key of a cause -> the latest incidents that had it
CANDIDATE_ORDER = PREFIX + "sign-order"  # sorted set: that key by time
LISTED = PREFIX + "listed:"  # + a recovery key. Hash: id of each of its live incidents -> the digests of its fields
RECOVERIES = PREFIX + "recoveries"  # hash: recovery key -> its latest recoveries
RECOVERY_ORDER = PREFIX + "recovery-order"  # sorted set: recovery key by time
MEMORIES = PREFIX + "memories"  # hash: incident id -> how many episodes its fault has had, and the notes about it
MEMORY_ORDER = PREFIX + "memory-order"  # sorted set: that id by its latest episode or note
UNRECORDED_NOTES = PREFIX + "unrecorded-notes"  # sorted set: that id by its latest note, until the SQL database has it
EPISODES_RESTORED = PREFIX + "episodes-restored"  # string: set once the SQL database's counts were copied there
HOLDS = PREFIX + "holds"  # hash: id -> silence, inhibition or stretch of quiet hours
HELD = PREFIX + "held:"  # + a hold's id. Sorted set: the threads that it holds, criticals first
RESERVE = PREFIX + "reserve"  # hash: a source's share of the reserve of incidents -> how many are live in it
TIMERS = PREFIX + "timers"  # sorted set: id of each live thread and hold, by due time

DELIVERIES = PREFIX + "deliveries"  # hash: id -> delivery that is in some outbox
OUTBOX = PREFIX + "outbox:"  # + channel. Sorted set: delivery id by lane, then position
CHANNEL = PREFIX + "channel:"  # + channel. Hash: holder, until, woken, not_before, additions, critical_at, state
OUTBOX_TAKEN = PREFIX + "outbox-taken:"  # + channel. Hash, for a while: source -> additions since it got long
DUE = PREFIX + "due"  # sorted set: channel by when it next needs a deliver worker
PROGRESS = PREFIX + "progress"  # hash: delivery id -> its attempts, and what its channel was told
FINISHED = PREFIX + "finished"  # sorted set: delivery id by time, for progress that may be forgotten
DEAD = PREFIX + "dead"  # hash: id -> delivery that was given up on, or event or record that cannot be read
DEAD_WHY = PREFIX + "dead-why"  # hash: id -> reason
DEAD_ORDER = PREFIX + "dead-order"  # sorted set: id by time
UNREADABLE = PREFIX + "unreadable"  # sorted set: id in the dead list of each record that could not be read, by time
LIVE_IN = PREFIX + "live-in:"  # + channel. Set: the ids of its deliveries about threads that are live
LISTENED = PREFIX + "listened:"  # + channel. String, for a while: how far the bot has read it
LISTENING = PREFIX + "listening:"  # + channel. String, for 3 s: a worker has just polled it
NOT_PUSHED = PREFIX + "not-pushed:"  # + a post's id. Hash, for a while: a name that it pinged -> why that was in vain
CLAIM = PREFIX + "claim:"  # + a post's key. String, for a day: which of its duplicates stays

CALLS = PREFIX + "calls"  # stream: LLM calls not yet in the database
CALLS_REFUSED = PREFIX + "calls-refused"  # stream: those that the database would not take
CALLS_COUNTED = PREFIX + "calls-counted"  # string: the position in CALLS up to which calls are counted
SPENT = PREFIX + "spent:"  # + a budget and a period. Sorted set, for a while: spender by what it has spent
SPENT_TOLD = PREFIX + "spent-told:"  # + the same. Set, for a while: the ids of the alerts that were made
STOPS = PREFIX + "stops"  # string: the budgets that are spent and stop calls, as `agent_call` reads them
HABITS = PREFIX + "habits"  # hash: a source and a model -> what the detectors of drift remember
HABIT_ORDER = PREFIX + "habit-order"  # sorted set: that key by its last call
OVERSPENDING = PREFIX + "overspending"  # set: the sources of which a warning about spending stands
LLM_TOTALS = PREFIX + "llm-totals"  # hash: a measure, a source and a model -> running total
RECORD_LEASE = PREFIX + "record-lease"  # string: the record worker that is writing
REPORTED = PREFIX + "reported"  # string: the day of the last daily report
RECAPPED = PREFIX + "recapped"  # string: the day of the last weekly recap
ON_CALL = PREFIX + "on-call"  # hash: rota -> the person who was last seen to be on call
RATES = PREFIX + "rates:"  # + source and model. Hash, for a while: "minute outcome" -> calls
SUCCESSES = PREFIX + "successes:"  # + source and model. List: times of the successes since its last failure

REPORTS = PREFIX + "reports"  # stream: reports of runs, not yet taken
JOBS = PREFIX + "jobs"  # hash: key -> job
JOB_STANDINGS = PREFIX + "job-standings"  # hash: key -> what a list shows of the job
JOB_KEYS = PREFIX + "job-keys"  # sorted set: each key at 0, so that those of one name stand together
JOB_COUNTS = PREFIX + "job-counts"  # hash: the digest of a source -> how many jobs it has
JOB_TIMERS = PREFIX + "job-timers"  # sorted set: key by when the job is next looked at
JOB_LOOKS = PREFIX + "job-looks"  # hash: at and table of the latest look, and back_at of the latest outage
OUTAGES = PREFIX + "outages"  # list: "start end" of the latest spans without a look
TOLD = PREFIX + "told:"  # + a workflow's and an execution's ids. String, for a while: the event of its error item
UNRECORDED_RUNS = PREFIX + "unrecorded-runs"  # stream: runs not yet in the database
CHANGE_LOGS = PREFIX + "change-logs"  # hash: a source or a job's key -> its latest change and versions
CHANGE_ORDER = PREFIX + "change-order"  # sorted set: that key by time

# The producers of 0.2.0 and 0.1.0 write these two.
DEADLINES = PREFIX + "deadlines"  # sorted set: "key run" of each watchdog and heartbeat, by its deadline
BEATS = PREFIX + "beats"  # hash: "key run" -> its period, a space, its last beat
ADOPTED_DEADLINES = PREFIX + "adopted-deadlines"  # DEADLINES, as far as reports were made of it
ADOPTED_BEATS = PREFIX + "adopted-beats"  # the same for BEATS
