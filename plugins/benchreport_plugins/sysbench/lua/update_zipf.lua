-- Sets c in one row, drawing id n with a probability proportional to n ^ -0.8.
local statement = require("benchreport_statement")
local zipfian = require("benchreport_zipfian")

statement.define(function()
   local id = zipfian(sysbench.opt.table_size, 0.8)
   return {
      sql = "UPDATE sbtest%d SET c = ? WHERE id = ?",
      sets_c = true,
      keys = 1,
      draw = function(keys) keys[1] = id() end,
   }
end)
