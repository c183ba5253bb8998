-- Prints the cipher of a MySQL connection. Whether it has one depends on the library that sysbench was linked with.
sysbench.cmdline.commands = {
   cipher = {function()
      local _, cipher = sysbench.sql.driver():connect():query_row("SHOW SESSION STATUS LIKE 'Ssl_cipher'")
      print("cipher=" .. (cipher or ""))
   end}
}
