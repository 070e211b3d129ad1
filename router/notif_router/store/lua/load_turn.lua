-- ARGV: event ids, then incident ids, each separated by spaces. Writes nothing.
-- Returns the event ids that history holds already, and the incidents that exist.
local ids, seen, incidents = {}, {}, {}
for id in string.gmatch(ARGV[1], '%S+') do ids[#ids + 1] = id end
for index, record in ipairs(#ids > 0 and redis.call('HMGET', K.HISTORY, unpack(ids)) or {}) do
  if record then table.insert(seen, ids[index]) end
end
for id in string.gmatch(ARGV[2], '%S+') do
  local incident = redis.call('HGET', K.INCIDENTS, id)
  if incident then table.insert(incidents, incident) end
end
return {seen, incidents}
