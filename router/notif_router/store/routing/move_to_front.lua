-- Move entries from a backlog to the stream that is read first.
-- ARGV: the lease's token, then the section of entries.
-- Invariant: an entry is in exactly one stream, and no other worker is routing it meanwhile.
--include sections

if redis.call('HGET', K.ROUTE_LEASE, 'holder') ~= ARGV[1] then return redis.error_reply('LEASE_LOST') end
for row in read_sections(2).entries() do
  local entry = redis.call('XRANGE', row.stream, row.position, row.position)[1]
  if entry then
    redis.call('XDEL', row.stream, row.position)
    redis.call('XADD', K.FIRST, '*', unpack(entry[2]))
  end
end
