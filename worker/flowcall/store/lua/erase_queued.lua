-- Replaces a waiting job's call with args.data, and puts the job first in line to be cancelled.
pass_memory_limit()
local key, queue = job_key(args.job), queue_key(args.queue)
if call('LREM', queue, 1, args.job) == 1 then
  call('LPUSH', queue, args.job)
elseif not call('LPOS', intermediate_key(args.queue), args.job) then
  return 0 -- a worker has claimed it meanwhile
end
call('HSET', key, 'data', args.data, 'description', 'flowcall.execute',
  'flowcall_conversation', '', 'flowcall_cancelled', 1, 'flowcall_erased', 1)
call('HDEL', key, 'meta')
return 1
