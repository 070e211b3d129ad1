-- Add events to the streams, all or none.
-- ARGV: one tag an event, separated by commas, then the payloads. A tag is "u" for urgent or "e", then its source.
-- Returns: 1 if stored, and 1 if a worker has ever run here.
-- Invariants: producers never fill Redis, so the workers always have room to drain it; once Redis is short of
-- memory no source takes what is left from the others, and urgent events have room of their own.
--include memory

local REMEMBER_SECONDS = 10
local seen = redis.call('EXISTS', K.FORMAT)
local share, _, limit = memory()
local tags = {}
for tag in string.gmatch(ARGV[1], '[^,]+') do table.insert(tags, tag) end

local function is_urgent(tag)
  return string.sub(tag, 1, 1) == 'u'
end

local function has_room(tag)
  if share > (is_urgent(tag) and LIMIT.REFUSE_CRITICALS_AT or LIMIT.REFUSE_EVENTS_AT) then return false end
  local taken = tonumber(redis.call('GET', K.MEMORY_TAKEN .. tag)) or 0
  if taken < limit * LIMIT.MEMORY_SHARE_OF_ONE_SOURCE then return true end
  -- While what it has added is still unread, a source gets no new share.
  if redis.call('XLEN', is_urgent(tag) and K.URGENT or K.EVENTS) > 0 then
    redis.call('EXPIRE', K.MEMORY_TAKEN .. tag, REMEMBER_SECONDS)
  end
  return false
end

if share > LIMIT.SHARE_MEMORY_AT then
  local bytes = {}
  for index, tag in ipairs(tags) do bytes[tag] = (bytes[tag] or 0) + #ARGV[index + 1] end
  for tag in pairs(bytes) do
    if not has_room(tag) then return {0, seen} end
  end
  for tag, added in pairs(bytes) do
    redis.call('SET', K.MEMORY_TAKEN .. tag, 0, 'EX', REMEMBER_SECONDS, 'NX')
    redis.call('INCRBY', K.MEMORY_TAKEN .. tag, added)
  end
end
for index, tag in ipairs(tags) do
  redis.call('XADD', is_urgent(tag) and K.URGENT or K.EVENTS, '*', 'event', ARGV[index + 1])
end
return {1, seen}
