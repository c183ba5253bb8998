-- Reads the keys from a random x to x + --range-size, or counts --range-size of them.
local statement = require("benchreport_statement")

sysbench.cmdline.options.count = {"Return COUNT(c) instead of the rows", false}

statement.define(function()
   local opt = sysbench.opt
   local columns = opt.count and "COUNT(c)" or statement.columns()
   local span = opt.count and opt.range_size - 1 or opt.range_size
   return {
      sql = "SELECT " .. columns .. " FROM sbtest%d WHERE " .. opt.key .. " BETWEEN ? AND ?",
      keys = 2,
      draw = function(keys)
         keys[1] = statement.random_key()
         keys[2] = keys[1] + span
      end,
   }
end)
