-- Add events to the streams, all or none.
-- ARGV: one letter an event ("u" for urgent, "e" otherwise), separated by commas, then the payloads.
-- Returns: 1 if stored, and 1 if a worker has ever run here.
-- Invariant: producers never fill Redis, so the workers always have room to drain it.
--include memory

local seen = redis.call('EXISTS', K.FORMAT)
if memory() > LIMIT.REFUSE_EVENTS_AT then return {0, seen} end
for index = 2, #ARGV do
  local stream = string.sub(ARGV[1], 2 * index - 3, 2 * index - 3) == 'u' and K.URGENT or K.EVENTS
  redis.call('XADD', stream, '*', 'event', ARGV[index])
end
return {1, seen}
