-- ARGV: event ids, separated by spaces. Writes nothing.
-- Returns those that history holds already.
local ids, seen = {}, {}
for id in string.gmatch(ARGV[1], '%S+') do table.insert(ids, id) end
for index, record in ipairs(redis.call('HMGET', K.HISTORY, unpack(ids))) do
  if record then table.insert(seen, ids[index]) end
end
return seen
