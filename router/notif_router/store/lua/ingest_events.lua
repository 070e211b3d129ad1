-- Add events to the streams, all or none.
-- ARGV: one letter an event ("u" for urgent, "e" otherwise), separated by commas, then the payloads.
-- Returns: 1 if stored, and 1 if a worker has ever run here.
-- Invariant: producers never fill Redis, so the workers always have room to drain it.
--include memory

local seen = redis.call('EXISTS', K.FORMAT)
if memory() > LIMIT.REFUSE_EVENTS_AT then return {0, seen} end
local index = 1
for tag in string.gmatch(ARGV[1], '[^,]+') do
  index = index + 1
  redis.call('XADD', tag == 'u' and K.URGENT or K.EVENTS, '*', 'event', ARGV[index])
end
return {1, seen}
