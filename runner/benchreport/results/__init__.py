"""The data model and its store: the wall between measuring and reporting."""
