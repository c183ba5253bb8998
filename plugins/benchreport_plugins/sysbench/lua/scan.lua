-- Examines every row of a table and returns none. Each thread keeps to one table.
local statement = require("benchreport_statement")

sysbench.cmdline.options.connections = {"Connections for each thread, which take turns", 1}

local sql
local connections, turn = {}, 0

function prepare_statements()
   sql = ("SELECT * FROM sbtest%d WHERE LENGTH(c) < 0"):format(sysbench.tid % sysbench.opt.tables + 1)
   statement.explain(sql)
   connections[1] = con
   for index = 2, sysbench.opt.connections do
      connections[index] = drv:connect()
   end
end

function event()
   turn = turn % #connections + 1
   connections[turn]:query(sql)
end
