-- ARGV: event ids, then incident ids, each separated by spaces. Writes nothing.
-- Returns the event ids that history holds already, and the incidents that exist.
local seen, incidents = {}, {}
for id in string.gmatch(ARGV[1], '%S+') do
  if redis.call('HEXISTS', K.HISTORY, id) == 1 then table.insert(seen, id) end
end
for id in string.gmatch(ARGV[2], '%S+') do
  local incident = redis.call('HGET', K.INCIDENTS, id)
  if incident then table.insert(incidents, incident) end
end
return {seen, incidents}
