-- Examines every row of a table and returns none. Each thread keeps to one table.
local statement = require("benchreport_statement")

local sql

function prepare_statements()
   sql = ("SELECT * FROM sbtest%d WHERE LENGTH(c) < 0"):format(sysbench.tid % sysbench.opt.tables + 1)
   statement.explain(sql)
end

function event()
   con:query(sql)
end
