-- ARGV: event ids, then incident ids, each separated by spaces. Writes nothing.
-- Returns the event ids that history holds already, and each incident that exists after its id.
local ids, seen, incidents = {}, {}, {}
for id in string.gmatch(ARGV[1], '%S+') do table.insert(ids, id) end
if #ids > 0 then
  for index, record in ipairs(redis.call('HMGET', K.HISTORY, unpack(ids))) do
    if record then table.insert(seen, ids[index]) end
  end
end
for id in string.gmatch(ARGV[2], '%S+') do
  local incident = redis.call('HGET', K.INCIDENTS, id)
  if incident then
    table.insert(incidents, id)
    table.insert(incidents, incident)
  end
end
return {seen, incidents}
