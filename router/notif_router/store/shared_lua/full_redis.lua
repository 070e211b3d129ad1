-- A full Redis refuses a script whose first write could take memory. Once a script has run a deleting
-- command, Redis lets it go on to its end. Scripts that help to empty Redis therefore delete nothing first.
local function go_on_even_if_full()
  redis.call('HDEL', K.COUNTS, '')
end
