"""Tables, long or wide, as text or in a workbook."""
