-- Loads the test that $BENCHREPORT_SCRIPT names, for a script that wraps it.
local script = os.getenv("BENCHREPORT_SCRIPT")
if script:find("^%./") then
   sysbench.cmdline.script_path = script
   dofile(script)
else
   require(script)
end
