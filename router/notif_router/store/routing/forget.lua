-- Forget the oldest of what is finished: past its age, past its cap, or when Redis needs the room.
-- No arguments. Returns 1 when there is more to forget.
-- Invariant: nothing that is unread, owed, live or dead is touched. It deletes first, so it runs on a full Redis.
--include clock
--include memory

local MOST = 2000
local share = memory()
local is_idle = redis.call('XLEN', K.EVENTS) + redis.call('XLEN', K.URGENT) + redis.call('XLEN', K.FIRST) == 0
local needs_room = share > (is_idle and LIMIT.SHED_WHEN_IDLE_AT or LIMIT.SHED_RECORDS_AT)
local history_must_shrink = needs_room or share > LIMIT.SHED_HISTORY_AT
local expired = now - LIMIT.HISTORY_SECONDS
local most = history_must_shrink and MOST / 10 or MOST

local forgotten, early = 0, 0
while forgotten < most do
  local commit = redis.call('LINDEX', K.HISTORY_ORDER, 0)
  if not commit then break end
  -- The first word is the commit's time, and the others are its ids.
  local words = string.gmatch(commit, '%S+')
  local is_past_bounds = tonumber(words()) < expired or redis.call('HLEN', K.HISTORY) > LIMIT.HISTORY_EVENTS
  if not (is_past_bounds or history_must_shrink) then break end
  redis.call('LPOP', K.HISTORY_ORDER)
  local ids = {}
  for id in words do ids[#ids + 1] = id end
  redis.call('HDEL', K.HISTORY, unpack(ids))
  forgotten, early = forgotten + #ids, early + (is_past_bounds and 0 or #ids)
end
if early > 0 then redis.call('HINCRBY', K.COUNTS, 'history_forgotten_early', early) end

-- Where Redis needs the room, the latest few stay: they free little, and a late event, a command or SQL may need them.
local FEW_LARGE, FEW_SMALL = 200, 2000
local function forget(order, records, cap, few, older_than)
  local kept = needs_room and math.min(cap, few) or cap
  local excess = math.max(redis.call('ZCARD', order) - kept, redis.call('ZCOUNT', order, '-inf', older_than or expired))
  local number = math.min(excess, most)
  local ids = number > 0 and redis.call('ZRANGE', order, 0, number - 1) or {}
  if #ids == 0 then return 0 end
  redis.call('ZREM', order, unpack(ids))
  for _, id in ipairs(ids) do
    -- A delivery that is back in an outbox still needs to know what was sent.
    if redis.call('HEXISTS', K.DELIVERIES, id) == 0 then redis.call('HDEL', records, id) end
    if records == K.INCIDENTS then
      redis.call('HDEL', K.SEARCH, id, id .. '+')
      redis.call('ZREM', K.UNRECORDED, id)
    end
  end
  return #ids
end

local episodes = redis.call('LLEN', K.PAST_EPISODES) - FEW_LARGE
if needs_room and episodes > 0 then redis.call('LTRIM', K.PAST_EPISODES, math.min(episodes, most), -1) end
local finished = forget(K.FINISHED, K.PROGRESS, LIMIT.HISTORY_EVENTS, FEW_LARGE)
local resolved = forget(K.RESOLVED, K.INCIDENTS, LIMIT.RESOLVED_INCIDENTS, FEW_LARGE)
local threads = forget(K.ENDED_THREADS, K.THREADS, LIMIT.RESOLVED_INCIDENTS, FEW_LARGE)
local commands = forget(K.COMMAND_ORDER, K.HISTORY, LIMIT.HISTORY_COMMANDS, FEW_SMALL)
local keys = forget(K.CANDIDATE_ORDER, K.CANDIDATES, LIMIT.GROUP_KEYS, FEW_SMALL)
local recoveries = forget(K.RECOVERY_ORDER, K.RECOVERIES, LIMIT.RECOVERY_KEYS, FEW_SMALL)
local memories = forget(K.MEMORY_ORDER, K.MEMORIES, LIMIT.REMEMBERED_FAULTS, FEW_SMALL, now - LIMIT.PAST_INCIDENTS_SECONDS)
return math.max(forgotten, finished, resolved, threads, commands, keys, recoveries, memories) >= most and 1 or 0
