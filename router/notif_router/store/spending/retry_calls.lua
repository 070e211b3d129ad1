-- Put the calls that the database refused back in their stream. Invariant: each is in exactly one of the two.
local refused = redis.call('XRANGE', K.CALLS_REFUSED, '-', '+')
redis.call('DEL', K.CALLS_REFUSED)
for _, entry in ipairs(refused) do redis.call('XADD', K.CALLS, '*', 'call', entry[2][2], 'counted', 1) end
