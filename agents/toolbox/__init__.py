"""The host that tools run in, with plug-ins and skills."""
