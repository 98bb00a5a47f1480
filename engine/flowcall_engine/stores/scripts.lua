-- Each of the engine's atomic steps. ARGV is the step's name, an id, and the step's arguments.
local call, id = redis.call, ARGV[2]
local key = 'flowcall:engine:conversation:' .. id
local due = 'flowcall:engine:due'
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local steps = {}

-- A holder whose lease has lapsed may go on for as long as nobody has taken its place.
local function holds(token) return call('HGET', key, 'holder') == token end

local function keep_while_held(lease_ms) call('PEXPIRE', key, 60000 + lease_ms) end

function steps.take(token, lease_ms, ...)
  local found = call('HMGET', key, 'held_until', 'due_at')
  if found[1] and tonumber(found[1]) > now then return false end
  call('HSET', key, 'holder', token, 'held_until', now + lease_ms)
  if call('PTTL', key) < 0 then keep_while_held(lease_ms) end
  return { found[2] and tonumber(found[2]) <= now and 1 or 0, call('HMGET', key, ...) }
end

function steps.renew(token, lease_ms)
  if not holds(token) then return end
  call('HSET', key, 'held_until', now + lease_ms)
  if call('PTTL', key) < 60000 then keep_while_held(lease_ms) end
end

function steps.release(token)
  if not holds(token) then return end
  call('HDEL', key, 'holder', 'held_until')
  if call('HEXISTS', key, 'due_at') == 0 then call('ZREM', due, id) end
end

-- The rest are fields and their values, where an empty value removes the field.
function steps.save(token, last, due_in_ms, keep_ms, ...)
  if not holds(token) then return 0 end
  local changes = { ... }
  for at = 1, #changes, 2 do
    if changes[at + 1] == '' then
      call('HDEL', key, changes[at])
    else
      call('HSET', key, changes[at], changes[at + 1])
    end
  end
  if due_in_ms == '' then
    call('HDEL', key, 'due_at')
  else
    call('HSET', key, 'due_at', now + due_in_ms)
    call('ZADD', due, now + due_in_ms, id)
  end
  call('PEXPIRE', key, keep_ms)
  if last == '1' then steps.release(token) end
  return 1
end

function steps.claim_due(most, again_ms)
  local ids = call('ZRANGEBYSCORE', due, '-inf', now, 'LIMIT', 0, most)
  for _, each in ipairs(ids) do call('ZADD', due, now + again_ms, each) end
  return ids
end

function steps.erase()
  local existed = call('HEXISTS', key, 'record') + call('HEXISTS', key, 'pending')
  call('DEL', key)
  call('ZREM', due, id)
  return existed
end

local flow, flows = 'flowcall:engine:flow:' .. id, 'flowcall:engine:flows'

-- A deleted flow has none, but keeps its versions for the conversations under way.
local function version_in_force()
  return call('SISMEMBER', flows, id) == 1 and call('HGET', flow, 'latest') or '0'
end

-- In the step that makes the change, so that none goes unrecorded.
local function log_change(detail, change, most)
  if not change then return end
  change = cjson.decode(change)
  change.detail = detail
  call('XADD', 'flowcall:changes', 'MAXLEN', most, '*', 'format', 1, 'change', cjson.encode(change))
end

function steps.save_flow(digest, text, who, from_file, replacing, ...)
  local latest = version_in_force()
  if replacing ~= '' and replacing ~= latest then return false end
  if call('HGET', flow, 'digest:' .. latest) ~= digest then
    local previous = latest ~= '0' and tonumber(latest) or cjson.null
    latest = call('HINCRBY', flow, 'latest', 1)
    call('HSET', flow, 'digest:' .. latest, digest, 'flow:' .. latest, text,
      'author:' .. latest, who, 'saved:' .. latest, now)
    call('SADD', flows, id)
    log_change({ version = latest, previous = previous }, ...)
  end
  if from_file == '1' then call('HSET', flow, 'from_file:' .. latest, 1) end
  return tonumber(latest)
end

function steps.delete_flow(replacing, ...)
  if replacing ~= '' and replacing ~= version_in_force() then return 0 end
  if call('SREM', flows, id) == 0 then return 0 end
  log_change(nil, ...)
  return 1
end

function steps.find_flow(version)
  if version == '' then version = version_in_force() end
  local fields = {
    'digest:' .. version, 'author:' .. version, 'saved:' .. version, 'from_file:' .. version,
  }
  return { version, unpack(call('HMGET', flow, unpack(fields))) }
end

return steps[ARGV[1]](unpack(ARGV, 3))
