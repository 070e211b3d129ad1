-- Reads ARGV from `position` on as sections: a number of rows, then that many rows of `width` values.
-- Gives an iterator over the place in ARGV of each row. Redis never rolls back, so a script reads all its
-- sections before it writes anything.
local position
local function section(width)
  local rows = assert(tonumber(ARGV[position]), 'a section has no length')
  local first, last = position + 1, position + rows * width
  assert(last <= #ARGV, 'a section is cut short')
  position = last + 1
  return function()
    local at = first - width
    return function()
      at = at + width
      if at <= last then return at end
    end
  end
end
