-- Takes a job off the intermediate list: back to the head of the queue, or nowhere.
if call('LREM', intermediate_key(args.queue), 1, args.job) == 1 and args.requeue then
  call('LPUSH', queue_key(args.queue), args.job)
end
