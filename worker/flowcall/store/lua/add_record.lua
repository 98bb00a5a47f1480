-- Records a run that no job waits for.
-- include record
-- include erased
if not erased_since(now - args.run_ms) then write_record({}) end
