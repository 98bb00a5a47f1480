-- Enqueues the job that stock RQ would, unless the queue is full. Safe to send twice.
local key = job_key(args.job)
if call('EXISTS', key) == 1 then return 1 end
if call('LLEN', queue_key(args.queue)) >= tonumber(args.max_queued) then return 0 end

call('HSET', key, 'data', args.data, 'status', 'queued', 'origin', args.queue,
  'description', 'flowcall.execute', 'created_at', args.date, 'enqueued_at', args.date,
  'flowcall_queued_at', now, 'flowcall_id', args.id,
  'flowcall_conversation', args.conversation or '', 'flowcall_watchers', args.inbox or '')
if args.id ~= args.job then call('SET', sent_key(args.id), args.job, 'NX', 'EX', DAY) end
call('SADD', 'rq:queues', queue_key(args.queue))
call('RPUSH', queue_key(args.queue), args.job)
return 1
