"""Vega-Lite charts. Users' text is only ever data in them: never a field name, a key or an expression."""
