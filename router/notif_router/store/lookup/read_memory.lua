-- Returns the bytes in use, and maxmemory or 0. Writes nothing.
--include memory

local _, used, limit = memory()
return {used, limit}
