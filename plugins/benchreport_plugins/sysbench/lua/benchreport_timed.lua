-- Runs the test that $BENCHREPORT_SCRIPT names, and times its events.
--
-- With $BENCHREPORT_RATE, events arrive at random for $BENCHREPORT_SECONDS, and each is timed from when it
-- was due. Each thread then prints "lag SECONDS": the least that an event waited in the last third.
local timing = dofile((sysbench.cmdline.script_path:gsub("[^/]*$", "benchreport_timing.lua", 1)))
local now, record, test_event = timing.now, timing.record, event
local rate, seconds = tonumber(os.getenv("BENCHREPORT_RATE")), tonumber(os.getenv("BENCHREPORT_SECONDS"))

local ffi = require("ffi")
ffi.cdef([[ int benchreport_prctl(int, unsigned long, ...) asm("prctl"); ]])
local PR_SET_TIMERSLACK = 29

-- After an error that it ignores, sysbench calls `event` afresh, so all state is kept outside.
local began, due, ends, least_lag

local function back_to_back(thread_id)
   began = began or now()
   local stop = test_event(thread_id)
   -- With sysbench's own --rate, only sysbench knows how long an event was queued.
   if not stop and sysbench.opt.rate == 0 then
      record(now() - began)
   end
   began = nil
   return stop
end

local function gap()
   return -math.log(1 - sysbench.rand.uniform_double()) * sysbench.opt.threads / rate
end

local function at_a_rate(thread_id)
   if not ends then
      -- Or each sleep would end up to 50 µs late.
      ffi.C.benchreport_prctl(PR_SET_TIMERSLACK, 1)
      ends, due, least_lag = now() + seconds, now() + gap(), seconds
   end
   -- A stall near the end must show too, so the queue gets time to empty.
   if due >= ends or now() > ends + math.max(0.5, seconds / 10) then
      least_lag = due >= ends and now() < ends and 0 or least_lag
      while due < ends do
         record(now() - due)
         due = due + gap()
      end
      timing.sleep_until(ends)
      timing.say(("lag %.6f"):format(least_lag))
      return true
   end
   timing.sleep_until(due)
   -- Or each second's tail would be that of the sleeps.
   ffi.C.sb_event_start(thread_id)
   if now() > ends - seconds / 3 then
      least_lag = math.min(least_lag, now() - due)
   end
   if test_event(thread_id) then
      return true
   end
   record(now() - due)
   due = due + gap()
end

assert(test_event or not rate, "a test with a rate needs an event function")
event = test_event and (rate and at_a_rate or back_to_back)
