"""Settings: a TOML file, overridden by FUSIONNET_* variables, overridden by options."""
