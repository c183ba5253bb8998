-- Runs a command of the script that $BENCHREPORT_SCRIPT names. sysbench heeds --rand-seed only for `run`.
dofile((sysbench.cmdline.script_path:gsub("[^/]*$", "benchreport_script.lua", 1)))

local ffi = require("ffi")
ffi.cdef([[
   void benchreport_srandom(unsigned) asm("srandom");
   void benchreport_seed_thread(void) asm("sb_rand_thread_init");
]])

local function seeded(work)
   return work and function(...)
      ffi.C.benchreport_srandom(sysbench.opt.rand_seed + (sysbench.tid or 0))
      ffi.C.benchreport_seed_thread()
      return work(...)
   end
end

prepare = seeded(prepare)
for _, command in pairs(sysbench.cmdline.commands or {}) do
   command[1] = seeded(command[1])
end
