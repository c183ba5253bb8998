"""From a TOML file to a validated experiment and its plan. Nothing here touches a host."""
