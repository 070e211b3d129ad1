-- ARGV: the lease's token. Invariant: only its holder ends a lease early.
if redis.call('HGET', K.ROUTE_LEASE, 'holder') == ARGV[1] then redis.call('DEL', K.ROUTE_LEASE) end
