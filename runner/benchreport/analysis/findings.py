"""The things an analysis can find."""

Finding = object
