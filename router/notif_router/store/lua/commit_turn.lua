-- Store all that a turn decided, and remove the entries that it read.
-- ARGV: the lease's token, the seconds after which a wake-up is made again, then the sections named below.
-- Returns the channels to wake.
-- Invariant: an entry leaves its stream only together with its outcome, and only under the lease.
--include clock
--include sections
--include outbox
--include wakes

if redis.call('HGET', K.ROUTE_LEASE, 'holder') ~= ARGV[1] then return redis.error_reply('LEASE_LOST') end
position = 3
local read = section(2)       -- stream, the least entry id that stays
local history = section(2)    -- id, record
local timers = section(1)     -- id of a timer that fired
local incidents = section(5)  -- id, incident, its next timer or "" once resolved, its last event's time, its text
local holds = section(3)      -- id, hold or "" once ended, its end
local deliveries = section(4) -- channel, id, lane, delivery
local dead = section(3)       -- id, payload, reason
local counts = section(2)     -- name, increase
assert(position == #ARGV + 1, 'there are arguments left over')

-- Deleting comes first, since a full Redis then lets the script go on.
redis.call('HDEL', K.COUNTS, '')
for at in read() do redis.call('XTRIM', ARGV[at], 'MINID', ARGV[at + 1]) end

local order, first = {string.format('%.0f', now)}, history()()
for at in history() do order[#order + 1] = ARGV[at] end
if first then
  redis.call('HSET', K.HISTORY, unpack(ARGV, first, first + 2 * (#order - 1) - 1))
  redis.call('RPUSH', K.HISTORY_ORDER, table.concat(order, ' '))
end

for at in timers() do redis.call('ZREM', K.TIMERS, ARGV[at]) end
for at in incidents() do
  local id, timer = ARGV[at], ARGV[at + 2]
  redis.call('HSET', K.INCIDENTS, id, ARGV[at + 1])
  redis.call('ZREM', timer == '' and K.TIMERS or K.RESOLVED, id)
  redis.call('ZADD', timer == '' and K.RESOLVED or K.TIMERS, timer == '' and now or timer, id)
  redis.call('HSET', K.SEARCH, id, ARGV[at + 4])
  if timer == '' then redis.call('ZREM', K.LIVE, id) else redis.call('ZADD', K.LIVE, ARGV[at + 3], id) end
end
for at in holds() do
  if ARGV[at + 1] == '' then
    redis.call('HDEL', K.HOLDS, ARGV[at])
    redis.call('ZREM', K.TIMERS, ARGV[at])
  else
    redis.call('HSET', K.HOLDS, ARGV[at], ARGV[at + 1])
    redis.call('ZADD', K.TIMERS, ARGV[at + 2], ARGV[at])
  end
end

local any_dead = redis.call('EXISTS', K.DEAD) == 1
for at in deliveries() do
  local channel, id = ARGV[at], ARGV[at + 1]
  if is_full(channel, id) then
    bury(id, ARGV[at + 3], "its channel's outbox was full")
  else
    -- The incident's new state replaces one that was given up on.
    if any_dead then unbury(id) end
    enqueue(channel, id, ARGV[at + 2], ARGV[at + 3])
  end
end
for at in dead() do bury(ARGV[at], ARGV[at + 1], ARGV[at + 2]) end
for at in counts() do redis.call('HINCRBY', K.COUNTS, ARGV[at], ARGV[at + 1]) end
return claim_wakes(tonumber(ARGV[2]))
