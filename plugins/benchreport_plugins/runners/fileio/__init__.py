"""The sysbench-fileio runner."""
