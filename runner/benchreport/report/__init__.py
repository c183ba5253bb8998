"""From an analysis to what people read: sentences, tables, charts and the post."""
