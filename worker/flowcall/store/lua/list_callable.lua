-- {id, version, digest} of each function that is published and not disabled.
local callable = {}
for _, id in ipairs(call('SMEMBERS', 'flowcall:functions')) do
  local key = 'flowcall:function:' .. id
  local state = call('HMGET', key, 'published', 'disabled')
  if state[1] and not state[2] then
    callable[#callable + 1] = { id, state[1], call('HGET', key, 'digest:' .. state[1]) }
  end
end
return callable
