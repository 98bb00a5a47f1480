-- Ends a call. Everything that must exist exactly when its result does is written here.
-- include rq
local key = running_key(args.id)
local running = call('HMGET', key, 'token', 'digest', 'jobs', 'conversation')
if running[1] ~= args.token then
  -- Either another worker has the call, or the reply to this very step was lost.
  local _, job = split_finished(call('GET', finished_key(args.id)) or '')
  local entry = job and call('XREVRANGE', results_key(job), '+', '-', 'COUNT', 1)[1]
  for _, value in ipairs(entry and entry[2] or {}) do
    if value == args.token then return 1 end
  end
  return 0
end

pass_memory_limit()
local jobs = cjson.decode(running[3])
call('SET', finished_key(args.id),
  '1 ' .. running[2] .. ' ' .. jobs[1].id .. ' ' .. args.sealed_result, 'EX', DAY)
call('DEL', key, journal_key(args.id))
call('ZREM', leases_key(args.queue), args.id)
if running[4] then call('SREM', conversation_key(running[4]), args.id) end

for _, job in ipairs(jobs) do end_execution(job) end
deliver(jobs)
call('HINCRBYFLOAT', worker_key, 'total_working_time', args.run_ms / 1000)
if call('EXISTS', worker_key .. ':executions') == 0 then set_worker_state('busy', 'idle') end
return 1
