-- Loads the test, and counts its events by latency in buckets far finer than sysbench's own.
-- As it ends, each thread prints lines of "latencies BUCKET:COUNT ...".
dofile((sysbench.cmdline.script_path:gsub("[^/]*$", "benchreport_script.lua", 1)))

-- Under names of our own, since the test may declare these too.
local ffi = require("ffi")
ffi.cdef([[
   typedef struct { long seconds, nanoseconds; } benchreport_time;
   int benchreport_clock(int, benchreport_time *) asm("clock_gettime");
   int benchreport_sleep(int, int, const benchreport_time *, void *) asm("clock_nanosleep");
   long benchreport_write(int, const char *, size_t) asm("write");
]])

local CLOCK_MONOTONIC, TIMER_ABSTIME = 1, 1
-- Bucket 0 starts at a microsecond. latency.py has the same.
local PER_LOG, BUCKETS = 1 / math.log(1.005), 5200
local time, counts = ffi.new("benchreport_time"), ffi.new("double[?]", BUCKETS)
local timing = {}

function timing.now()
   ffi.C.benchreport_clock(CLOCK_MONOTONIC, time)
   return tonumber(time.seconds) + tonumber(time.nanoseconds) / 1e9
end

function timing.sleep_until(moment)
   while timing.now() < moment do
      time.seconds, time.nanoseconds = math.floor(moment), math.floor(moment % 1 * 1e9)
      ffi.C.benchreport_sleep(CLOCK_MONOTONIC, TIMER_ABSTIME, time, nil)
   end
end

-- One short write, so that threads' lines don't mix.
function timing.say(line)
   ffi.C.benchreport_write(1, line .. "\n", #line + 1)
end

function timing.record(seconds)
   local bucket = math.min(math.floor(math.log(math.max(seconds * 1e6, 1)) * PER_LOG), BUCKETS - 1)
   counts[bucket] = counts[bucket] + 1
end

local test_done = thread_done

function thread_done(...)
   local words = {}
   for bucket = 0, BUCKETS - 1 do
      if counts[bucket] > 0 then
         words[#words + 1] = ("%d:%.0f"):format(bucket, counts[bucket])
      end
   end
   for first = 1, #words, 100 do
      timing.say("latencies " .. table.concat(words, " ", first, math.min(first + 99, #words)))
   end
   if test_done then
      return test_done(...)
   end
end

return timing
