-- ARGV: event ids, separated by spaces. Writes nothing.
-- Returns those that are known to have been routed.
local ids, seen = {}, {}
for id in string.gmatch(ARGV[1], '%S+') do table.insert(ids, id) end
local records = redis.call('HMGET', K.HISTORY, unpack(ids))
local failed_runs = redis.call('ZMSCORE', K.FAILED_RUNS, unpack(ids))
for index, id in ipairs(ids) do
  if records[index] or failed_runs[index] then table.insert(seen, id) end
end
return seen
