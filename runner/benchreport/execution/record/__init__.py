"""What goes on record: the recorder scrubs it, the store keeps it, and a later process can resume from it."""
