"""The sysbench OLTP runner."""
