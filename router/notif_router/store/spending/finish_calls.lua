-- ARGV: the entry ids that are done with, separated by spaces, then the payloads that the database refused.
-- Invariant: a refused call is kept, or counted once past the cap.
for id in string.gmatch(ARGV[1], '%S+') do redis.call('XDEL', K.CALLS, id) end
for index = 2, #ARGV do redis.call('XADD', K.CALLS_REFUSED, '*', 'call', ARGV[index]) end
local lost = redis.call('XTRIM', K.CALLS_REFUSED, 'MAXLEN', LIMIT.REFUSED_CALLS)
if lost > 0 then redis.call('HINCRBY', K.COUNTS, 'calls_forgotten', lost) end
