"""Vega-Lite charts. Users' text is only ever data in them: never a field name, a key or an expression.

Channels are spelled out, as in `alt.X("x:Q")`: Altair takes milliseconds to resolve each bare string.
"""
