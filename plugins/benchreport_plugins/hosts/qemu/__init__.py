"""A QEMU guest that runs this machine's programs under another kernel."""
