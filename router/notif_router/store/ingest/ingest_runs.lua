-- Add reports of runs to their stream, all or none.
-- ARGV: their tags, which say nothing, then the payloads.
-- Returns: 1 if stored, and 1 if a worker has ever run here.
-- Invariant: they are refused before events are, so a flood of runs cannot crowd out alerts.
--include memory

local seen = redis.call('EXISTS', K.FORMAT)
local waiting = redis.call('XLEN', K.REPORTS)
-- Asking for the memory takes as long as all the rest, and a short stream takes none to speak of.
if waiting >= LIMIT.REPORTS or (waiting >= 50 and memory() > LIMIT.SHARE_MEMORY_AT) then return {0, seen} end
for index = 2, #ARGV do redis.call('XADD', K.REPORTS, '*', 'report', ARGV[index]) end
return {1, seen}
