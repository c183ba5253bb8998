"""A shell on another machine, over one byte channel to its `sh`."""
