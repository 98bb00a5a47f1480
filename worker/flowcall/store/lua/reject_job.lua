-- Fails a job that is not a call. Its hash is written anew, so that RQ can read it, and so that
-- no argument, callback or webhook is left in it.
-- include rq
local job = { id = args.job, queue = args.queue }
if not take_ticket(job) then return 0 end

local watchers = call('HGET', job_key(job.id), 'flowcall_watchers')
call('DEL', job_key(job.id), results_key(job.id))
remove_arguments(job, 'refused by flowcall')
call('HSET', job_key(job.id), 'status', 'failed', 'created_at', args.date, 'ended_at', args.date,
  'worker_name', args.worker)
call('XADD', results_key(job.id), '*', 'type', 2, 'worker_name', args.worker,
  'exc_string', args.reason)
keep_outcome(job, 'failed', DAY)
tell_watchers(job, watchers, '')
call('HINCRBY', worker_key, 'failed_job_count', 1)
return 1
